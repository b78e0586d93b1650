"""Users' and models' text stays text in the terminal."""

import io
import json
from pathlib import Path

import pytest

from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.cli.main import main
from logictrack_vllm.cli.view import LiveView
from logictrack_vllm.search.events import Finished, Kept, Translated

CONTROLS = "\x1b\x9b\x07\r\u202e\u2066"
TEXT = f"[red]a[/] :smile: {CONTROLS}\nverified"
TRACE = json.loads(Path(__file__).with_name("trace-v1.json").read_text(encoding="utf-8"))


def is_inert(shown):
    return "[red]a[/] :smile:" in shown and not {*CONTROLS} & {*shown} and "\nverified" not in shown


async def test_the_live_view_obeys_no_markup_or_control():
    trace = Trace.model_validate(TRACE | {"reason": TEXT})
    premise = trace.premises[0].model_copy(update={"text": TEXT})

    async def events():
        yield Translated(premises=(premise,), claim=None, options=())
        yield Kept(step=trace.steps[0].model_copy(update={"text": TEXT}))
        yield Finished(trace=trace)

    await LiveView(out := io.StringIO()).follow(events())
    assert (is_inert(out.getvalue()), out.getvalue().count("[red]")) == (True, 3)


@pytest.mark.parametrize(
    ("command", "content"),
    [
        (["prove"], json.dumps({"id": TEXT, "premises": [], "claim": TEXT})),
        (["actions"], json.dumps({TEXT: 1})),
        (["replay"], json.dumps(TRACE | {"clash": [TEXT]})),
        (["rules", "check"], f'version = 1\ndoubts = [{json.dumps(TEXT)}]\n[[rules]]\ntext = "A."'),
    ],
    ids=["prove", "actions", "replay", "rules"],
)
def test_a_fault_that_quotes_a_file_is_inert(command, content, tmp_path, capsys):
    (tmp_path / "file").write_text(content)
    assert main([*command, str(tmp_path / "file")]) == 1
    assert is_inert("".join(capsys.readouterr()))
