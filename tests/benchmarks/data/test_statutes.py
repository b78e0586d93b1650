from logictrack_benchmarks.data.formats import cited_premises, read_statutes
from logictrack_vllm.reading.messages import MAX_SENTENCE_CHARACTERS

STATUTES = read_statutes("""Section 9. Mooring
(a) Fee
A fee is due from-
(1) every barge, and
(2) every ferry,
The fee is:
(i) $5 in summer;
(ii) $9 in winter.
(b) Exemptions
(1) In general
In the case of-
(A) a raft, or
(B) a canoe,
no fee is due.
(2) Lifeboats
A lifeboat moors free.
""")


def test_an_item_comes_with_its_lead_in_and_closing_words():
    assert cited_premises(STATUTES, "Section 9(b)(1)(B) applies.") == (
        "Section 9(b)(1): In the case of- (B) a canoe, no fee is due.",
    )


def test_a_list_inside_the_lead_in_is_kept():
    assert cited_premises(STATUTES, "Pim pays under section 9(a)(ii).") == (
        "Section 9(a): A fee is due from- (1) every barge, and (2) every ferry, "
        "The fee is: (ii) $9 in winter.",
    )


def test_a_part_cited_within_another_comes_once():
    assert cited_premises(STATUTES, "See sections 9(b)(2) and 9(b).") == (
        "Section 9(b)(1): In the case of- (A) a raft, or (B) a canoe, no fee is due.",
        "Section 9(b)(2): A lifeboat moors free.",
    )


def test_a_missing_part_gives_the_part_above_it():
    assert cited_premises(STATUTES, "See section 9(b)(2)(C) and section 44.") == (
        "Section 9(b)(2): A lifeboat moors free.",
    )


def test_a_long_list_is_cut_between_items():
    items = "".join(f"({number}) a boat of class {number};\n" for number in range(1, 90))
    statutes = read_statutes(f"Section 9. Boats\n(a) Fee\nThese pay-\n{items}")
    premises = cited_premises(statutes, "section 9")
    assert max(map(len, premises)) <= MAX_SENTENCE_CHARACTERS
    assert " ".join(premises).count("a boat of class") == 89
