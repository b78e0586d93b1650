"""Fine-tune a LoRA adapter. Run the same command again to resume."""

import argparse
import os
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

from logictrack_training import processes
from logictrack_vllm.cli.flags import positive, url
from logictrack_vllm.settings import ReadingMode

_TRAINERS = ("translator", "sft", "dpo", "grpo")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    for declare in (_translator, _data, _sft, _pairs, _dpo, _grpo, _export, _loop):
        name, summary = declare.__name__.lstrip("_"), declare.__doc__
        declare(_Flags(actions.add_parser(name, help=summary, description=summary)))


def run(args: argparse.Namespace) -> int:
    """Only now is the action's module imported, and with it the training libraries."""
    # Left to spin for milliseconds, OpenMP's threads starve each other on a busy machine.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    if args.action not in _TRAINERS and processes.count() > 1:
        raise ValueError(f"`train {args.action}` is one process. Start it with no launcher")
    with processes.one_voice():
        return int(import_module(f"logictrack_training.{args.action}").run(args))


class _Flags:
    """An action's arguments. The methods after `add` are those that several actions have."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self.parser = parser
        parser.allow_abbrev = False

    def add(self, name: str, meaning: str, metavar: str | None = None, **options: Any) -> None:
        if options.get("default") is not None:
            meaning += " (default: %(default)s)"
        options |= {"metavar": metavar} if metavar else {}
        self.parser.add_argument(name, help=meaning, **options)

    def switch(self, name: str, meaning: str) -> None:
        self.add(name, meaning, action="store_true")

    def count(self, name: str, meaning: str, default: int | None = None) -> None:
        self.add(name, meaning, "N", type=positive, default=default)

    def seed(self, meaning: str) -> None:
        self.add("--seed", meaning, type=int, default=0)

    def out(self, meaning: str, default: str | None = None) -> None:
        self.add("--out", meaning, "FOLDER", type=Path, default=default, required=not default)

    def start(self, meaning: str, *, required: bool = False) -> None:
        self.add("--from", meaning, "ADAPTER", dest="start", type=Path, required=required)

    def data(self) -> None:
        self.add("--data", "the publishers' files (default: download them)", "FOLDER", type=Path)

    def salted(self) -> None:
        self.switch(
            "--salted",
            "also learn from logged requests that had a cache_salt. "
            "An adapter may repeat one client's text to another",
        )

    def reading(self) -> None:
        meaning = "literal for logic puzzles, or auto for ordinary English"
        self.add("--reading", meaning, choices=get_args(ReadingMode), default="literal")

    def training(self, recipes: str, default: str | None, out: str) -> None:
        meaning = "the run's settings" + ("" if default else " (default: gpu if there is one)")
        self.add("--recipe", meaning, f"{recipes}|FILE.toml", default=default)
        self.add("--model", "the base model, in place of the recipe's")
        self.add("--examples", "how many to train on, in place of the recipe's", "N", type=int)
        self.seed("for the examples, their order and the first weights")
        self.out("for the adapter and its checkpoints", out)


def _translator(flags: _Flags) -> None:
    """Teach a model to read: whole texts from your own sources, or with none, single sentences."""
    source = "a reviewed rule set, a trace log, saved traces, an eval folder or labelled rows"
    flags.add("sources", source, "SOURCE", nargs="*", type=Path)
    flags.data()
    flags.salted()
    flags.switch("--dry-run", "say what each SOURCE gives, and train nothing")
    flags.training("cpu|gpu", None, "runs/translator")


def _data(flags: _Flags) -> None:
    """Turn traces into examples for `train sft`: one set with backtracks, and one without."""
    source = "an eval folder, a server's trace log, or saved replies or traces; - reads stdin"
    flags.add("sources", source, "SOURCE", nargs="*", type=Path)
    flags.salted()
    flags.add("--generated", "add N proofs by the solver", "N", type=int, default=0)
    flags.seed("for the generated problems")
    flags.out("for the two sets")
    flags.switch("--overwrite", "replace the sets that are in --out")


def _sft(flags: _Flags) -> None:
    """Teach a model to write steps, and to take back the wrong ones. Every recipe but cpu has the
    LogicTrack paper's settings."""
    flags.add("files", "examples, as `train data` writes them", "FILE", nargs="+", type=Path)
    flags.start("begin with its weights")
    masking = "leave them out of the loss (default: the recipe's choice)"
    flags.add("--mask-wrong-steps", masking, action=argparse.BooleanOptionalAction)
    flags.switch("--add-token", "add <backtrack>, even if there is a spare token")
    flags.training("qwen|mistral|llama|cpu", "qwen", "runs/reasoner")


def _pairs(flags: _Flags) -> None:
    """Sample a server's model several times a problem, and rank the chains: the best for
    `train sft`, and the best against the worst for `train dpo`."""
    flags.add("names", "its train split is used; or your own file", "BENCHMARK", nargs="+")
    flags.add("--url", "a LogicTrack server, which samples and audits", type=url, required=True)
    flags.add("--model", "the model or alias to sample (default: the server's)")
    flags.switch("--trained", "the model is an export, so it needs no examples")
    flags.data()
    flags.count("--limit", "rows of each benchmark (default: all)")
    flags.count("--samples", "chains for each problem", 8)
    flags.count("--max-tokens", "in one chain", 512)
    flags.count("--concurrency", "problems at once", 4)
    flags.add("--temperature", "for the sampling", type=float, default=1.0)
    flags.seed("for the sampling")
    measures = ["logicscore", "vericot"]
    flags.add("--by", "the score, or pass against fail", choices=measures, default=measures[0])
    flags.switch("--label-free", "rank by the reasoning alone")
    flags.switch("--refine", "propose the premises that a step lacks")
    assumed = "for a step that rests on accepted premises (default: 0.5 with --refine, else 0)"
    flags.add("--assumed", assumed, "SCORE", type=float)
    flags.reading()
    flags.add("--translator-url", "audit here, with this model in place of the server", type=url)
    flags.add("--translator-model", "needed if that URL serves several")
    flags.out("for the examples, the pairs and the samples", "runs/pairs")


def _dpo(flags: _Flags) -> None:
    """Teach a model to prefer its sound chains, by direct preference optimisation."""
    flags.add("files", "pairs, as `train pairs` writes them", "FILE", nargs="+", type=Path)
    flags.start("begin with its weights, and take it for the reference")
    flags.training("qwen|cpu", "qwen", "runs/dpo")


def _grpo(flags: _Flags) -> None:
    """Reinforce a reasoner: each step gets credit for its checks, and for the answer it serves."""
    flags.add("names", "as for eval; only train splits are used", "BENCHMARK", nargs="+")
    flags.data()
    flags.start("a reasoner that writes steps already, such as `train sft` makes", required=True)
    flags.add("--url", "a LogicTrack server to translate, for rows with no formulas", type=url)
    flags.reading()
    flags.training("gpu|cpu", "gpu", "runs/grpo")


def _export(flags: _Flags) -> None:
    """Merge an adapter into its base, as a model that plain Transformers or vLLM can run."""
    flags.add("adapter", "what `train sft` wrote, or a checkpoint", "ADAPTER", type=Path)
    flags.out("a new folder for the model")
    twin = "a translator for the same base, which is then fitted to the merged model too"
    flags.add("--translator-adapter", twin, "FOLDER", type=Path)


def _loop(flags: _Flags) -> None:
    """Train on a server's trace log, or on traces that are collected on benchmarks, and swap the
    adapter in if it does better. With --url that server is used; otherwise one is started, and
    flags not listed here go to `logictrack serve`."""
    source = "a trace log, your own file of problems, or a benchmark, whose train split is used"
    flags.add("names", source, "SOURCE", nargs="+")
    flags.data()
    flags.add("--url", "a server that was started with --adapters, on this machine", type=url)
    flags.add("--alias", "what the winner is served as", default="reasoner")
    flags.add("--recipe", "as for `train sft`", default="qwen")
    flags.add("--model", "the model to start, in place of the recipe's")
    flags.count("--warm-start", "first train on N proofs by the solver")
    flags.start("train on from these weights, in place of a warm start")
    flags.add("--traces", "one more trace log", "FILE", type=Path, action="append")
    flags.salted()
    flags.count("--rounds", "of collecting and training", 1)
    flags.count("--rows", "of each benchmark to collect on in a round", 1000)
    flags.count("--validation", "problems of each benchmark, and of the logs, to judge on", 100)
    flags.count("--concurrency", "requests at once", 32)
    flags.seed("for generated problems, sampling and training")
    flags.out("it must lie under the server's --adapters folder", "runs/loop")
    flags.parser.set_defaults(vllm_flags=[])
