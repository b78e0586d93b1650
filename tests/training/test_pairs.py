from pathlib import Path
from types import SimpleNamespace

import pytest

from logictrack_benchmarks.data import load
from logictrack_benchmarks.harness import Setup
from logictrack_training import pairs
from logictrack_training.examples import read_examples, read_pairs
from logictrack_training.pairs import (
    Collection,
    Draws,
    Group,
    Ranking,
    SampledChain,
    Sampler,
)
from logictrack_vllm.cli.main import main


def sample(text, reasoning, outcome, passed):
    score = reasoning and (reasoning + outcome) / 2
    return SampledChain(text=text, score=score, reasoning=reasoning, outcome=outcome, passed=passed)


def group(*samples):
    prompt = [{"role": "user", "content": "?"}]
    return Group(benchmark="mine", row="1", prompt=prompt, samples=samples)


MIXED = group(
    sample("not scored", None, 1, None),
    sample("sound, but against the label", 1, 0, True),
    sample("padded, at some length", 0.5, 1, True),
    sample("padded", 0.5, 1, True),
    sample("one slip", 0.75, 1, False),
    sample("guess", 0, 1, False),
    sample("a long guess that is also wrong", 0, 0, False),
)


@pytest.mark.parametrize(
    ("measure", "label_free", "chosen", "rejected"),
    [
        ("logicscore", False, "one slip", "guess"),
        ("logicscore", True, "sound, but against the label", "a long guess that is also wrong"),
        ("vericot", False, "padded", "guess"),
        ("vericot", True, "sound, but against the label", "a long guess that is also wrong"),
    ],
)
def test_the_best_is_set_against_the_worst(tmp_path, measure, label_free, chosen, rejected):
    assert pairs.write([MIXED], Ranking(measure, label_free), tmp_path) == (1, 1)
    ((_, pair),) = read_pairs([tmp_path / pairs.PAIRS])
    ((_, example),) = read_examples([tmp_path / pairs.BEST])
    assert [pair[side][0]["content"] for side in ("chosen", "rejected")] == [chosen, rejected]
    assert (example["prompt"], example["completion"]) == (MIXED.prompt, pair["chosen"])


@pytest.mark.parametrize("measure", ["logicscore", "vericot"])
def test_ties_failures_of_ours_and_chains_that_earn_nothing_make_no_pair(tmp_path, measure):
    proof = sample("proof", 1, 1, True)
    groups = [
        group(proof, sample("another", 1, 1, True)),
        group(proof, sample("not scored", None, 0, None)),
        group(sample("right", 0, 1, False), sample("wrong", 0, 0, False)),
    ]
    assert pairs.write(groups, Ranking(measure, False), tmp_path) == (2, 0)


@pytest.mark.parametrize("label_free", [True, False])
def test_only_a_label_free_run_takes_rows_with_no_answer(tmp_path, monkeypatch, capsys, label_free):
    async def collect(_, rows):
        assert [(row.claim, row.right) for row in rows] == [("Bo is a cook.", [])]
        sound = SampledChain(text="proof", score=1, reasoning=1, outcome=None, passed=True)
        return [group(sound, sound.model_copy(update={"text": "guess", "reasoning": 0}))]

    monkeypatch.setattr("logictrack_training.pairs._collect", collect)
    monkeypatch.chdir(tmp_path)
    Path("mine.csv").write_text("premises,claim\nBo is a pilot.,Bo is a cook.\n")
    command = ["train", "pairs", "mine.csv", "--url", "http://unused.invalid"]
    status = main([*command, *["--label-free"] * label_free])
    out, err = capsys.readouterr()
    assert (status, "`answer` is missing" in err) == ((0, False) if label_free else (2, True))
    assert "right" not in out


async def test_changed_weights_under_the_old_name_are_sampled_anew(tmp_path, problems, monkeypatch):
    drawn = []

    async def draw(collection, _):
        drawn.append(collection.sampler.server.setup.weights)
        return MIXED

    monkeypatch.setattr(Collection, "_group", draw)
    for weights in ("w1", "w1", "w2"):
        setup = Setup(model="m", weights=weights, dtype="", device="", versions={}, settings={})
        sampler = Sampler(SimpleNamespace(setup=setup), None, Draws(1, 1, 1, 0))
        await Collection(sampler, None, {}, tmp_path).groups(load(problems, data=None)[:1], 1)
    assert drawn == ["w1", "w2"]
