"""What a reader learns from a user's own sources, and how it is then trusted."""

import asyncio
import json
import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from logictrack_training.lessons import Unfit
from logictrack_training.translator import syllabus
from logictrack_vllm.adapters.folder import Adapter
from logictrack_vllm.adapters.manifest import Manifest
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.cli.main import main
from logictrack_vllm.policies.rule_set import RuleSet
from logictrack_vllm.reading.calibration import PROBLEMS, READER, Identity, Record, Records
from logictrack_vllm.search.events import Finished
from logictrack_vllm.service import Job, Service
from logictrack_vllm.settings import Settings
from tests.policies.leave import EXAMPLES, EXPENSES, approved, asked, compiled
from tests.scripted import Reader, Scripted, audit_typed, calibrated, roles, statement, typed
from tests.stories import AMOUNT, CHOICE, DATE, LOOSE, PLAIN
from tests.training import tiny

ROW = {
    "message": "Does Mara have insurance? All our pilots are covered. Hi! Mara flies for us.",
    "premises": ["all our pilots are covered", "Mara flies for us"],
    "premises_logic": ["forall p. pilot(p) -> insured(p)", "pilot(mara)"],
    "claim": "Mara is insured.",
    "claim_logic": "insured(mara)",
    "answer": "True",
}
ROW_READ = (
    "2 | All our pilots are covered. | forall x. pilot(x) -> insured(x)\n"
    "4 | Mara flies for us. | pilot(mara)\n"
    "ASK 1 | Is this true: Mara is insured? | insured(mara)"
)
WINE = "I bought some wine. Do I get my money back for it?"
WINE_READ = (
    "1 | The wine is an alcohol purchase. | alcohol_purchase(wine)\n"
    "ASK 2 | Is the wine reimbursed? | reimbursed(wine)"
)
RULES = """version = 3
[[rules]]
section = "Pets"
source = "Dogs pay.\\nGuide dogs do not."
text = "A dog that is no guide pays."
formula = "forall x. dog(x) and not guide(x) -> pays(x)"
reviewed = true
[[rules]]
section = "Pets"
source = "Guide dogs do not."
text = "No guide dog pays."
formula = "forall x. guide(x) -> not pays(x)"
reviewed = true
[[rules]]
section = "Pets"
text = "Cats pay."
formula = "forall x. cat(x) -> pays(x)"
reviewed = true
"""


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(*rows, name="rows.jsonl"):
    Path(name).write_text("".join(f"{json.dumps(each)}\n" for each in rows))
    return Path(name)


def served(posed, model, *scripts, **settings):
    """A line of a trace log, and the messages that the reader got."""
    settings = calibrated(Path()) | settings
    trace = asyncio.run(audit_typed(posed, model, *scripts, **settings)).trace
    prompts = [messages for role, messages in model.calls if role == "reader"]
    return {"logictrack": trace.model_dump(mode="json")}, prompts


def exchanges(*sources):
    found = syllabus(sources)
    taught = [each.exchange for each in found.examples.values()]
    return [(each["prompt"], each["completion"][0]["content"]) for each in taught]


def dropped(*sources):
    found = syllabus(sources)
    assert "from traces" not in found.kept and "from labelled rows" not in found.kept
    (reason,) = found.dropped
    return f"{reason}. {found.first[reason]}"


def test_a_labelled_row_teaches_a_reading_of_the_prompt_that_its_message_is_served_with():
    line, (prompt,) = served(ROW["message"], Reader(ROW_READ), LOOSE.proof)
    assert exchanges(saved(ROW)) == [(prompt, ROW_READ)]
    assert line["logictrack"]["status"] == "verified"


def test_a_premise_is_found_with_its_accents_decomposed():
    row = json.loads(json.dumps(ROW).replace("Mara", "Ma\u0301ra"))
    ((_, reply),) = exchanges(saved(row))
    assert reply.splitlines()[1] == "4 | M\u00e1ra flies for us. | pilot(mara)"


def test_a_row_with_no_message_is_read_as_its_premises_would_be():
    row = {key: value for key, value in ROW.items() if key != "message"}
    ((prompt, reply),) = exchanges(saved(row))
    assert "[3] Is this true? Mara is insured." in prompt[-1]["content"]
    assert [line[0] for line in reply.splitlines()] == ["1", "2", "A"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"answer": "False"}, "its formulas give True"),
        ({"claim_logic": "insured(mara"}, "line 1: `insured(mara`"),
        ({"premises_logic": ["pilot(mara)"]}, "one formula for each"),
        ({"premises_logic": None}, "`premises_logic` is missing"),
        ({"premises": ["Pilots are covered, always", "Mara flies"]}, Unfit.NOT_IN_MESSAGE),
        ({"premises_logic": ["pilot(mara)", "insured(mara)"]}, "it answers the question"),
        ({"premises_logic": ["aged(mara) = 41", "pilot(mara)"], "answer": ""}, "the number 41"),
        ({"premises_logic": ["insured(mara) = 1", "pilot(mara)"]}, Unfit.REFUSED),
        ({"claim_logic": "Insured(Mara)", "answer": ""}, Unfit.UNWRITABLE),
    ],
)
def test_a_row_that_the_reader_could_not_give_is_dropped_with_its_cause(change, cause):
    assert cause in dropped(saved(ROW | change))


@pytest.mark.parametrize("name", ["everyday-test", "everyday-short", "calibration"])
def test_no_problem_that_measures_the_reader_is_learnt_under_any_name_or_greeting(name):
    lines = PROBLEMS.with_name(f"{name}.jsonl").read_text().splitlines()
    messages = [f"Hello. {json.loads(each)['message']} Mara flies for us." for each in lines]
    labels = {"premises": ["Mara flies for us"], "premises_logic": ["pilot(mara)"], "answer": ""}
    found = syllabus([saved(*(ROW | labels | {"message": each} for each in messages))])
    assert not found.examples
    assert found.dropped[Unfit.HELD_OUT] > 0.9 * len(lines)


def test_the_dev_rows_are_not_taken_for_test_rows():
    found = syllabus([PROBLEMS.with_name("everyday-dev.jsonl")])
    assert len(found.examples) > 70 and Unfit.HELD_OUT not in found.dropped


@pytest.mark.parametrize("story", [LOOSE, AMOUNT, DATE, CHOICE])
def test_a_confirmed_trace_gives_back_the_prompt_and_the_reading(story):
    line, (prompt,) = served(story.text, story.reader(), story.proof)
    assert exchanges(saved(line, line)) == [(prompt, story.reading)]


def test_a_question_to_a_rule_set_needs_that_set_and_gives_back_its_prompt():
    line, (prompt,) = served(asked(EXPENSES, WINE), Reader(WINE_READ, says="No"), "Answer: False")
    assert Unfit.NO_RULE_SET in dropped(saved(line))
    taught, reply = exchanges(saved(line), EXAMPLES / "expenses.toml")[-1]
    assert reply == WINE_READ.replace("Is the wine", "Is this true: The wine is")
    undated = [re.sub(r"Today is [\d-]+", "", json.dumps(each)) for each in (taught, prompt)]
    assert undated[0] == undated[1]


def test_a_conversation_is_dropped_since_a_trace_lacks_the_order_of_its_turns():
    posed = asked(EXPENSES, WINE, "(assistant) Is it an expense?", "Yes.")
    line, _ = served(posed, Reader(WINE_READ, says="No"), "Answer: False")
    assert Unfit.CONVERSATION in dropped(saved(line), EXAMPLES / "expenses.toml")


def test_a_case_with_a_date_is_dropped_since_a_trace_lacks_the_day_it_was_asked():
    leave = approved(asyncio.run(compiled()))
    Path("leave.toml").write_text(leave.as_toml())
    model = Reader(
        "1 | The first day of leave is near. | start(user) = today + 20\n"
        "ASK 2 | In time? | deadline(user) >= today"
    )
    posed = asked(leave.as_policy("leave"), "I leave in 20 days. Can I still ask?")
    line, _ = served(posed, model, "Answer: True")
    assert syllabus([saved(line), Path("leave.toml")]).dropped[Unfit.DATED] == 1


@pytest.mark.parametrize(
    ("story", "says", "record", "cause"),
    [
        (LOOSE, "No", {}, "a second opinion or a gold label does not bear out"),
        (LOOSE, "Who knows", {}, Unfit.NOT_CONFIRMED),
        (LOOSE, "Yes", {"wrong": 50}, Unfit.NOT_CALIBRATED),
        (replace(LOOSE, reading=LOOSE.reading[66:]), "Unknown", {}, Unfit.NOT_CONFIRMED),
        (replace(LOOSE, reading=f"-{LOOSE.reading[1:]}"), "Yes", {}, Unfit.NOT_CONFIRMED),
        (PLAIN, "Yes", {}, Unfit.NOT_READ),
    ],
    ids=["disputed", "no opinion", "not calibrated", "unknown", "assumed", "plain"],
)
def test_a_reading_that_was_not_confirmed_is_not_learnt(story, says, record, cause, tmp_path):
    (tmp_path / "records").mkdir()
    settings = calibrated(tmp_path / "records", **record)
    line, _ = served(story.text, story.reader(says=says), story.proof, **settings)
    assert cause in dropped(saved(line))


def test_neither_a_clients_formula_nor_an_evaluation_nor_a_missed_label_is_learnt():
    posed = typed(LOOSE.text, premises=[statement(("Bo is a cook.", "cook(bo)"))])
    line, _ = served(posed, LOOSE.reader(), "Answer: True")
    assert Unfit.CLIENT in dropped(saved(line))
    line, _ = served(LOOSE.text, LOOSE.reader(), LOOSE.proof)
    assert "logged for an evaluation" in dropped(saved(line | {"evaluation": True}))
    assert "gold label" in dropped(saved(line | {"gold": "False", "prediction": "True"}))


def test_a_section_of_a_rule_set_is_one_text_with_no_question():
    Path("pets.toml").write_text(RULES)
    ((prompt, reply),) = exchanges(Path("pets.toml"))
    assert prompt[-1]["content"] == (
        "[1] Dogs pay.\n[2] Guide dogs do not.\n[3] Cats pay.\nThere is no question."
    )
    assert [line.partition(" |")[0] for line in reply.splitlines()] == ["1,2", "2", "3", "END"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"reviewed": False}, Unfit.NOT_APPROVED),
        ({"correction": "Nor do puppies."}, Unfit.CORRECTED),
        ({"formula": None}, Unfit.NO_FORMULA),
    ],
)
def test_a_rule_that_cannot_be_learnt_takes_along_those_that_share_its_sentences(change, cause):
    rule_set = RuleSet.from_toml(RULES, "pets")
    first, second, third = rule_set.rules
    rules = first, second.model_copy(update=change), third
    Path("pets.toml").write_text(rule_set.model_copy(update={"rules": rules}).as_toml())
    assert dropped(Path("pets.toml")) == f"{cause}. pets.toml, P1, P2"
    assert [reply for _, reply in exchanges(Path("pets.toml"))] == [
        "1 | Cats pay. | forall x. cat(x) -> pays(x)\nEND"
    ]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("gone.jsonl", None, "gone.jsonl: No such file"),
        ("rows.jsonl", "", "nothing was kept"),
        ("rows.jsonl", f"{json.dumps(ROW)}\n{{", "rows.jsonl, line 2: not JSON"),
        ("rows.jsonl", '{"text": "Hi"}', "line 1: there is neither a `message` nor `premises`"),
        ("log.jsonl", '{"logictrack": {"version": 9}}', "the trace has version 9"),
        ("rules.toml", "version = 3", "rules.toml: rules: Field required"),
        ("policy.md", "# Leave", "policy.md is no rule set, and holds no traces or labelled rows"),
    ],
)
def test_a_bad_source_is_named(name, text, cause, capsys):
    if text is not None:
        Path(name).write_text(text)
    assert main(["train", "translator", name, "--recipe", "cpu"]) == 2
    assert cause in capsys.readouterr().err


def test_the_adapter_is_a_reader_and_is_not_calibrated_on_what_it_learnt(capsys):
    tokenizer, model = tiny.tokenizer(), tiny.model(tiny.END + 1)
    command = ["train", "translator", str(saved(ROW, ROW)), "--recipe", "cpu", "--model", "base"]
    for part in (tokenizer, model):
        part.save_pretrained("base")
    assert main(command) == 2
    assert "rows.jsonl, line 1: an example has" in capsys.readouterr().err
    model.config.max_position_embeddings = 8192
    model.save_pretrained("base")
    assert main(command) == 0
    assert f"1  {Unfit.DUPLICATE}" in capsys.readouterr().out
    out = Path("runs/translator")
    assert (Manifest.read(out).reader, Adapter.read(out, "translator").tuning.reads) == (
        READER,
        True,
    )

    others = ({"message": f"Is {n} even?", "answer": n % 2 == 0} for n in range(40))
    problems = saved(*others, ROW | {"message": ROW["message"].upper()}, name="problems.jsonl")
    assert main(["calibrate", str(problems), "--translator-adapter", str(out)]) == 2
    assert "was trained on 1 of these problems" in capsys.readouterr().err


class Adapted(Reader):
    version = "translator@1"

    async def identity(self):
        return Identity.of("scripted", "scripted").reading_with(self.version)


async def read_by_adapter(folder, base, proof, measured="translator@1", wrong=0):
    record = Record(model="scripted", problems=200, asked=200, verified=100, wrong=wrong)
    Records(folder).save(Identity.of("scripted", "scripted").reading_with(measured), record)
    with closing(Service(Settings(calibrations=folder))) as service:
        cast = replace(roles(Scripted(proof), base), reader=Adapted(LOOSE.reading))
        run = await service.prepare(Job(typed(LOOSE.text), service.settings), cast)
        async with run.events() as events:
            (trace,) = [each.trace async for _, each in events if isinstance(each, Finished)]
    assert [role for role, _ in cast.reader.calls] == ["reader"]
    return Trace.model_validate_json(trace.model_dump_json())


@pytest.mark.parametrize(
    ("base_passed", "record", "status"),
    [
        (False, {}, "verified"),
        (True, {"wrong": 9}, "conditional"),
        (True, {"measured": "translator@2"}, "conditional"),
    ],
)
async def test_an_adapter_reads_the_base_confirms_and_only_their_joint_record_counts(
    base_passed, record, status, tmp_path
):
    calibrated(tmp_path, wrong=0 if base_passed else 9)
    base = Reader()
    assert (await read_by_adapter(tmp_path, base, LOOSE.proof, **record)).status == status
    assert [role for role, _ in base.calls] == ["opinion"]


@pytest.mark.parametrize(("wrong", "status"), [(0, "verified"), (9, "conditional")])
async def test_a_step_that_the_base_model_reads_needs_its_own_pass(wrong, status, tmp_path):
    calibrated(tmp_path, wrong=wrong)
    proof = "S1. From P1, P2: Insured is what Mara is.\nAnswer: True"
    trace = await read_by_adapter(tmp_path, Reader(), proof)
    assert (trace.answer_status, trace.status) == ("verified", status)
    assert trace.calibration.adapter_only is bool(wrong)
