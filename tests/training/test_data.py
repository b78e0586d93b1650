"""`logictrack train data`, and the rules by which traces become examples."""

import json
import stat
import tracemalloc

import pytest

from logictrack_training.data import harvest
from logictrack_training.examples import Trajectory, read_examples, write_sets
from logictrack_training.sources import Drop
from logictrack_vllm.cli.main import main
from tests.scripted import Scripted, audit

WORKER, INSURED, COOK, RICH = (f"Mara is {w}." for w in ("a worker", "insured", "a cook", "rich"))
S1, S2 = f"S1. From P1, P3: {WORKER}\n", f"S2. From P2, S1: {INSURED}\n"
CLEAN = f"{S1}{S2}Answer: True"


def examples_in(path):
    return [example for _, example in read_examples([path])]


def step(number, text, *cited, status="verified", **fields):
    return dict(id=f"S{number}", text=text, status=status, cited=cited, uses=cited, **fields)


def rejected(position, text=COOK, status="unsupported", **fields):
    return {"position": position, "text": text, "status": status, "cited": ["P1"]} | fields


PATH = [step(1, WORKER, "P1", "P3"), step(2, INSURED, "P2", "S1")]


def trace(*rejections, steps=PATH, status="verified", answer="True", **fields):
    return {
        "version": 2,
        "reading": "literal",
        "status": status,
        "answer_status": status,
        "answer": answer,
        "first_answer": answer,
        "premises": [{"id": "P1", "text": "Mara is a pilot.", "formula": "pilot(mara)"}],
        "claim": {"text": INSURED},
        "steps": steps,
        "rejected": rejections,
    } | fields


def failed(*rejections, steps=(), **fields):
    return trace(*rejections, steps=steps, status="unverified", **fields)


def record(found, benchmark="prontoqa", prediction="A"):
    return {"benchmark": benchmark, "gold": "A", "prediction": prediction, "logictrack": found}


def save(path, *documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(each)}\n" for each in documents))
    return path


def run_folder(path, split, *records, **manifest):
    setup = {"model": "m", "dtype": "", "device": "", "versions": {}, "settings": {}}
    save(path / "run.json", {"seed": 0, "split": split, "salt": "", "setup": setup} | manifest)
    return save(path / "traces.jsonl", *records).parent


def replies(found):
    return [each.example()["completion"][0]["content"] for each in found.trajectories]


@pytest.fixture
def reap(tmp_path):
    return lambda *documents: harvest([save(tmp_path / "log.jsonl", *documents)])


async def test_a_real_rewind_is_replayed_with_the_token(reap):
    wrong = f"S2. From P2: {COOK}\n"
    outcome = await audit(Scripted(S1 + wrong, f"{S2}Answer: True"))
    logged = {"version": 1, "time": 0, "model": "m"}
    found = reap(logged | {"logictrack": outcome.trace.model_dump(mode="json")})
    assert replies(found) == [f"{S1}{wrong}<backtrack>{S2}Answer: True"]
    example = found.trajectories[0].example()
    assert (example["kind"], example["source"]) == ("single", "model")
    assert example["prompt"][1]["content"].endswith(f"P3. Mara is a pilot.\nClaim: {INSURED}")


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        (trace(method="paper"), Drop.OTHER_METHOD),
        (trace(status="conditional"), Drop.NOT_VERIFIED),
        (trace(steps=[step(1, WORKER, "P1", status="leap")]), Drop.NOT_VERIFIED),
        (trace(steps=[], answer="Unknown"), Drop.NO_STEPS),
        (record(trace(), "mine", prediction="B"), Drop.WRONG_ANSWER),
        ([record(trace(), "mine", prediction=None)], Drop.WRONG_ANSWER),
        (trace(steps=[step(1, "Mara is <backtrack>.", "P1")]), Drop.HOLDS_TOKEN),
        (trace(steps=[step(1, WORKER)]), Drop.INCOMPLETE),
        (record(trace()), Drop.UNKNOWN_SPLIT),
        (trace(version=1), Drop.WORD_FOR_WORD),
        (trace(status="conditional", reading="auto"), Drop.NOT_CALIBRATED),
        (trace(first_answer="False"), Drop.HANDED_ANSWER),
        (failed(withheld=True), Drop.WITHHELD),
        ({"salted": True, "logictrack": trace()}, Drop.SALTED),
    ],
)
def test_a_trace_is_dropped_for_its_reason(reap, document, reason):
    found = reap(document)
    assert (found.trajectories, found.dropped) == ([], {reason: 1})


def test_a_disputed_trace_gives_not_even_a_wrong_step(reap):
    read = {"version": 2, "solver_answer": "True"}
    agreed = trace(**read, second_opinion="True")
    aside = [{"text": "Her cover has lapsed.", "reason": "not needed for the question"}]
    found = reap(agreed, failed(rejected(1), **read, second_opinion="False", set_aside=aside))
    assert (replies(found), found.dropped) == ([CLEAN], {Drop.DISPUTED: 1})
    assert reap(agreed, failed(rejected(1), **read, second_opinion="True")).trajectories[0].wrong


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    "objection",
    [
        failed(solver_answer="True", second_opinion="False"),
        {"evaluation": True, "logictrack": failed(solver_answer="True", second_opinion="False")},
        record(trace(), "mine", prediction="B"),
    ],
)
def test_a_reading_that_any_trace_disputes_gives_nothing(reap, objection, order):
    found = reap(*order([trace(rejected(1)), objection]))
    assert (found.trajectories, found.dropped_steps, found.dropped.total()) == ([], {}, 2)
    assert found.dropped[Drop.DISPUTED]


def test_a_trace_of_version_1_needs_a_label_or_formulas_that_were_given(reap):
    given = {"formula": "pilot(mara)", "text": "Mara is a pilot.", "reviewed": True}
    assert replies(reap(record(trace(version=1), "mine"))) == [CLEAN]
    assert replies(reap(trace(version=1, premises=[given], claim=given))) == [CLEAN]


def test_a_models_reading_is_learnt_as_the_reasoner_was_shown_it(reap):
    def read(name, text, formula, source):
        return {"id": name, "text": text, "formula": formula, "read_by": "model", "source": source}

    premises = [
        read("P1", "The fee is 20 plus 5.", "fee = 20 + 5", "It's 20, and 5 on top."),
        read("P2", "No fee is negative.", "fee >= 0", None),
    ]
    quantity = read(None, "What is the fee?", "fee = answer", "How much?")
    asked = {"premises": premises, "claim": None, "quantity": quantity, "question": "How much?"}
    answers = dict.fromkeys(("answer", "solver_answer", "second_opinion"), "25")
    found = reap(trace(version=2, steps=[step(1, "The fee is 25.", "P1")], **asked, **answers))
    assert replies(found) == ["S1. From P1: The fee is 25.\nAnswer: 25"]
    assert found.trajectories[0].example()["prompt"][1]["content"] == (
        "P1. The fee is 20 plus 5.\nP2. No fee is negative.\nQuestion: What is the fee?"
    )


@pytest.mark.parametrize("name", ["", "traces.jsonl"])
def test_a_published_test_row_gives_nothing_and_a_users_own_is_used(tmp_path, name):
    published = record(trace(rejected(1)))
    found = harvest([run_folder(tmp_path, "test", published, record(trace(), "mine")) / name])
    assert (replies(found), found.dropped) == ([CLEAN], {Drop.TEST_SPLIT: 1})
    assert harvest([run_folder(tmp_path, "train", published) / name]).trajectories[0].wrong


def test_an_old_run_whose_seed_chose_its_train_split_gives_nothing(tmp_path):
    def kept(name, **manifest):
        found = harvest([run_folder(tmp_path / name, "train", record(trace()), **manifest)])
        return replies(found) or found.dropped

    assert kept("old", version=2, seed=1) == {Drop.OTHER_SPLIT: 1}
    assert kept("default", version=2, seed=0) == kept("new", seed=1) == [CLEAN]
    save(tmp_path / "loop/loop.json", {})
    assert kept("loop/round-1/traces", version=2, seed=1) == [CLEAN]


@pytest.mark.parametrize(
    "line",
    [
        *(rejected(1, status=each) for each in ("contradicted", "leap", "untranslatable")),
        rejected(1, status="redundant"),
        rejected(1, INSURED, "leap"),
        rejected(1, WORKER, "leap"),
    ],
)
def test_a_verdict_against_a_step_makes_it_a_wrong_one(reap, line):
    assert replies(reap(trace(line))) == [f"S1. From P1: {line['text']}\n<backtrack>{CLEAN}"]


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (failed(rejected(1, status="error")), Drop.OUR_FAULT),
        (failed(steps=[step(1, COOK, "P1", status="undecided", forced=True)]), Drop.OUR_FAULT),
        (
            failed(rejected(1, status="untranslatable"), premises=[{"text": "Mara is a pilot."}]),
            Drop.OUR_FAULT,
        ),
        (failed(rejected(1), premises=[{"text": "Mara is a pilot."}]), Drop.OUR_FAULT),
        (failed(rejected(1, status="retracted")), Drop.UNCHECKED),
        (failed(rejected(1, status="redundant", rewound=False)), Drop.RESTATED),
        (failed(rejected(1, "Mara <backtrack> cooks.")), Drop.HOLDS_TOKEN),
        (failed(rejected(1, assumptions=[{"text": "<backtrack>"}])), Drop.HOLDS_TOKEN),
        (failed(rejected(1, cited=[])), Drop.INCOMPLETE),
        (failed(rejected(1, "")), Drop.INCOMPLETE),
        (failed(rejected(1), claim={"text": RICH}), Drop.NO_PATH),
        (
            failed(rejected(1), premises=[{"text": "Mara is a pilot.", "formula": "flies(mara)"}]),
            Drop.OTHER_READING,
        ),
        (failed(rejected(2), steps=[step(1, RICH, "P1")]), Drop.OTHER_PREFIX),
        (failed(rejected(2), steps=[PATH[0] | {"status": "conditional"}]), Drop.OTHER_PREFIX),
        (failed(rejected(9)), Drop.OTHER_PREFIX),
        (failed(rejected(1, WORKER, "leap", cited=["P3", "P1"])), Drop.VERIFIED_ELSEWHERE),
        (failed(rejected(1, INSURED, "unsupported")), Drop.VERIFIED_ELSEWHERE),
    ],
)
def test_a_wrong_step_is_dropped_for_its_reason(reap, other, reason):
    found = reap(other, trace())
    assert (replies(found), found.dropped_steps) == ([CLEAN], {reason: 1})


def test_wrong_steps_come_from_every_trace_of_the_problem_up_to_the_answer(reap):
    assuming = step(1, RICH, "P3", status="unsupported", assumptions=[{"text": "pilots are rich"}])
    forced = failed(steps=[assuming | {"forced": True}])
    late = failed(rejected(3, INSURED, "contradicted", open=True), steps=PATH)
    found = reap(forced, trace(rejected(3, "False", "contradicted", kind="answer")), late)
    assert replies(found) == [
        f"S1. From P3, assuming pilots are rich: {RICH}\n<backtrack>{S1}{S2}"
        f"S3. Open: {INSURED}\n<backtrack>Answer: True"
    ]
    assert found.trajectories[0].kind == "multiple"


@pytest.mark.parametrize("order", [list, reversed])
def test_the_wrong_step_that_led_to_a_wrong_answer_is_preferred(reap, order):
    misled = failed(rejected(1, RICH), first_answer="False")
    found = reap(*order([trace(rejected(1)), misled]))
    assert [each.text for each in found.trajectories[0].wrong] == [RICH]
    assert found.dropped_steps == {Drop.PLACE_TAKEN: 1}


def test_a_path_is_kept_once_and_another_path_is_kept_too(reap):
    found = reap(trace(), trace(), trace(steps=[step(1, INSURED, "P1", "P2", "P3")]))
    assert (len(found.trajectories), found.dropped) == (2, {Drop.DUPLICATE: 1})


def test_memory_does_not_grow_with_what_is_dropped(tmp_path):
    bulk = (failed(rejected(1, f"{n} {COOK * 2000}"), claim={"text": f"{n}"}) for n in range(100))
    log = save(tmp_path / "log.jsonl", *bulk)
    harvest([log])
    tracemalloc.start()
    harvest([log])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < log.stat().st_size / 4


def test_the_command_writes_both_sets_and_accounts_for_every_trace(tmp_path, capsys):
    log = save(tmp_path / "log.jsonl", trace(rejected(1), rejected(1, status="error")), failed())
    log.write_text(log.read_text() + '{"version": 1, "ti')
    assert main(["train", "data", str(log), "--generated", "3", "--out", str(tmp_path)]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "1 single, by the model" in said and "3 clean, by the solver" in said
    assert f"1 {Drop.NOT_VERIFIED}" in said and f"1 {Drop.OUR_FAULT}" in said
    assert f"1 {Drop.UNREADABLE}" in said and "log.jsonl, line 3: not JSON" in said
    backtrack = examples_in(tmp_path / "backtrack.jsonl")
    control = examples_in(tmp_path / "control.jsonl")
    assert (len(backtrack), backtrack[1:]) == (4, control[1:])
    assert (control[0]["kind"], control[0]["completion"][0]["content"]) == ("clean", CLEAN)


def test_a_private_log_gives_private_examples_and_salted_ones_only_if_asked(tmp_path):
    log = save(tmp_path / "log.jsonl", {"salted": True, "logictrack": trace()})
    log.chmod(0o600)
    command = ["train", "data", str(log), "--out", str(tmp_path / "out")]
    assert (main(command), main([*command, "--salted"])) == (2, 0)
    assert {stat.S_IMODE(each.stat().st_mode) for each in (tmp_path / "out").iterdir()} == {0o600}


def test_earlier_sets_are_replaced_only_if_asked(tmp_path, capsys):
    def run(*flags):
        status = main(["train", "data", "--out", str(tmp_path), "--generated", *flags])
        return status, len(examples_in(tmp_path / "backtrack.jsonl"))

    assert (run("1"), run("2"), run("2", "--overwrite")) == ((0, 1), (2, 1), (0, 2))
    assert "backtrack.jsonl exists. Give another --out, or --overwrite" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give a source"),
        (["--generated", "-1"], "cannot be negative"),
        (["missing.jsonl"], "missing.jsonl: No such file"),
        (["out"], "holds no run"),
        (["out/control.jsonl"], "would be overwritten"),
        (["notes.jsonl"], "notes.jsonl holds no trace (line 1: not a trace"),
        (["failed.jsonl"], "nothing was kept"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "notes.jsonl", {"note": 1})
    save(tmp_path / "failed.jsonl", failed())
    earlier = save(tmp_path / "out/control.jsonl", trace())
    assert main(["train", "data", *arguments, "--out", "out", "--overwrite"]) == 2
    assert cause in capsys.readouterr().err
    assert list(earlier.parent.iterdir()) == [earlier] and "premises" in earlier.read_text()


def test_an_interrupted_write_leaves_the_earlier_sets(reap, tmp_path, monkeypatch):
    out, (path,) = tmp_path / "out", reap(trace()).trajectories
    write_sets([path], out)
    examples = iter([path.example()] * 3)
    monkeypatch.setattr(Trajectory, "example", lambda _: next(examples))
    with pytest.raises(RuntimeError):
        write_sets([path, path], out)
    assert [len(examples_in(each)) for each in out.iterdir()] == [1, 1]


def test_examples_are_read_back_as_they_were_made_and_so_hash_alike(reap, tmp_path):
    (path,) = reap(trace(rejected(1, "Zoë is 高."))).trajectories
    write_sets([path], tmp_path)
    read = examples_in(tmp_path / "backtrack.jsonl")
    assert json.dumps(read) == json.dumps([path.example()])
