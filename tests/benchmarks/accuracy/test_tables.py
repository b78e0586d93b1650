import pytest

from logictrack_benchmarks.harness.report import markdown_table


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("R&D_rules_v2", "R&D_rules_v2"),
        ("a|b\n# c", r"a\|b # c"),
        ("![x](y) <img>", r"!\[x\](y) \<img\>"),
        ("_a_ ~b~ `c` $d$ &lt;", r"\_a\_ \~b\~ \`c\` \$d\$ \&lt;"),
        ("\x1b[2Ja\u202eb", r"\[2Ja b"),
    ],
)
def test_a_name_in_a_report_stays_text(name, cell):
    assert markdown_table([{"Benchmark": name}]).splitlines()[2] == f"| {cell} |"
