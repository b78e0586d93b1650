import json
from argparse import ArgumentParser
from types import SimpleNamespace

import pytest

from logictrack_training import command
from logictrack_training.judging import Contest, Grades, HeldOut
from logictrack_training.recipes import SftRecipe
from logictrack_training.sources import Rows
from logictrack_training.stages import LoopPlan, Stages
from logictrack_vllm.adapters.rehearsal import Grade
from logictrack_vllm.cli.main import main
from tests.servers import free_port
from tests.training import tiny


def test_no_story_is_both_judged_on_and_collected_on(problems):
    rows = Rows.load([problems], None, validation=1)
    (pool,), (apart,) = rows.pools, rows.validation
    assert len(pool) == 8
    assert apart.premises not in {row.premises for row in pool}


def test_each_round_takes_new_rows_until_they_run_out(problems):
    rows = Rows.load([problems], None, validation=1)
    (pool,) = rows.pools
    assert rows.of_round(1, 5) == pool[:5]
    assert rows.of_round(2, 5) == pool[5:] + pool[:2]
    assert rows.of_round(1, 100) == pool


def test_too_few_rows_are_refused(problems):
    with pytest.raises(ValueError, match="Lower --validation"):
        Rows.load([problems], None, validation=10)


def test_a_benchmark_that_is_only_for_testing_is_refused():
    with pytest.raises(ValueError, match="for testing only"):
        Rows.load(["everyday"], None, validation=1)


def test_messages_that_ask_about_one_story_are_kept_together(tmp_path):
    rows = [
        {"message": f"{name} is a pilot. {name} is tall. Is {name} {what}?", "answer": "Unknown"}
        for name in ("Ann", "Bo")
        for what in ("rich", "insured")
    ]
    (path := tmp_path / "typed.jsonl").write_text("\n".join(map(json.dumps, rows)))
    rows = Rows.load([str(path)], None, validation=1)
    (pool,), (apart,) = rows.pools, rows.validation
    assert [row.message[0] != apart.message[0] for row in pool] == [True, True]


def grades(letters):
    named = {grade[0]: grade for grade in Grade}
    return Grades("model", dict(enumerate(named[each] for each in letters)))


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("wwwrrr", "rrrppp", "Better on 6 and worse on 0 (p = 0.031). Swapped in"),
        ("pppppp", "uuuuuu", "Better on 6 and worse on 0 (p = 0.031). Swapped in"),
        ("wwwwwpppp", "ppppppppp", "(p = 0.062). Not swapped in: its gain may be luck"),
        (
            "w" * 12 + "p" * 6,
            "p" * 12 + "w" * 6,
            "(p = 0.24). Not swapped in: its gain may be luck",
        ),
        ("uuuuuu", "pppppp", "(p = 0.031). Not swapped in: it is no better"),
        ("r" * 20, "p" * 19 + "w", "Not swapped in: it has fewer right answers"),
        ("w" * 19 + "p", "r" * 20, "Not swapped in: it has fewer proved answers"),
    ],
)
def test_a_swap_needs_a_gain_that_is_no_luck_and_no_loss(tmp_path, old, new, verdict):
    (path := tmp_path / "outcome.json").write_text(
        Contest.between(grades(old), grades(new)).model_dump_json()
    )
    outcome = Contest.read(path)
    assert (str(outcome).endswith(verdict), outcome.swapped) == (True, "Not" not in verdict)


@pytest.mark.parametrize(
    ("proved", "right", "swapped"),
    [(6, 8, True), (5, 9, True), (5, 8, False), (7, 7, False), (4, 10, False)],
)
def test_an_outcome_of_version_1_stands_as_it_was_decided(tmp_path, proved, right, swapped):
    incumbent = {"model": "old", "rows": 10, "proved": 5, "right": 8}
    candidate = {"model": "new", "rows": 10, "proved": proved, "right": right}
    stored = {"version": 1, "incumbent": incumbent, "candidate": candidate}
    (path := tmp_path / "outcome.json").write_text(json.dumps(stored))
    outcome = Contest.read(path)
    assert outcome.swapped == swapped
    assert str(outcome).startswith(f"{right} right and {proved} proved of 10, against 8 right")


def loop(problems, out, *flags):
    url = f"http://127.0.0.1:{free_port()}"
    return main(["train", "loop", problems, "--url", url, "--out", str(out), *flags])


def test_a_folder_keeps_to_its_terms_once_a_round_has_begun(problems, tmp_path, capsys):
    out = tmp_path / "loop"
    for validation in ("1", "2"):
        assert loop(problems, out, "--validation", validation) == 2
        assert "could not be reached" in capsys.readouterr().err
    (out / "round-1").mkdir()
    assert loop(problems, out, "--validation", "1") == 2
    assert "holds another loop (validation is 2, not 1)" in capsys.readouterr().err


def test_a_folder_keeps_to_the_weights_that_it_began_with(problems, tmp_path):
    parser = ArgumentParser()
    command.add_arguments(parser)
    args = parser.parse_args(["loop", problems, "--out", str(tmp_path)])
    plan = LoopPlan.of(args, SftRecipe(model="any"))
    plan.claim_folder("w1")
    (tmp_path / "round-1").mkdir()
    plan.claim_folder()
    with pytest.raises(ValueError, match="the hash of the weights is w1, not w2"):
        plan.claim_folder("w2")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--traces", "gone.jsonl"], "gone.jsonl: No such file"),
        (["--retries", "1"], "unknown arguments: --retries 1"),
        (["--model", "other"], "cannot go with --url"),
        (["--warm-start", "1", "--from", "."], "cannot go with --from"),
        (["--recipe", "huge"], "there is no recipe huge"),
    ],
)
def test_a_mistake_is_refused_before_any_work(problems, tmp_path, capsys, flags, cause):
    assert loop(problems, tmp_path / "loop", *flags) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "loop").exists()


async def test_a_warm_start_is_built_once_and_a_barren_round_says_what_to_do(tmp_path):
    plan = SimpleNamespace(seed=0, salted=False)
    stages = Stages(plan, Rows([], []), HeldOut(), server=None, base="any")
    with pytest.raises(ValueError, match="needs --warm-start"):
        await stages.build([], 0, tmp_path)
    for generated in (2, 3):
        examples = await stages.build([], generated, tmp_path)
        assert len(examples.read_text().splitlines()) == 2


async def test_training_that_is_killed_is_not_said_to_have_given_a_reason(tmp_path, monkeypatch):
    (python := tmp_path / "python").write_text("#!/bin/sh\nkill -KILL $$\n")
    python.chmod(0o700)
    monkeypatch.setattr("sys.executable", str(python))
    tiny.model(tiny.END).config.save_pretrained(tmp_path)
    plan = SimpleNamespace(seed=0, recipe_name="cpu", recipe=SftRecipe(model="any"))
    stages = Stages(plan, None, None, None, base=str(tmp_path))
    with pytest.raises(ValueError, match="when memory runs out"):
        await stages.train(tmp_path / "examples", None, tmp_path)
