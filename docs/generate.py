"""Writes the reference's tables of settings and limits from the code: python docs/generate.py"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from logictrack_vllm.audit.actions import records
from logictrack_vllm.audit.methods import base
from logictrack_vllm.chains import request
from logictrack_vllm.logic import parser
from logictrack_vllm.policies import document
from logictrack_vllm.reading import messages
from logictrack_vllm.server.limits import MAX_DEPTH, Limit
from logictrack_vllm.server.options import MAX_ARGUMENTS
from logictrack_vllm.settings import MAX_BIASES, MAX_CHOICES, Settings

REFERENCE = Path(__file__).with_name("reference.md")
LIMITS = {
    "A body, on any route": {each.what: each.usual for each in Limit} | {"levels": MAX_DEPTH},
    "A problem, with its rule set": {
        "premises": messages.MAX_PREMISES,
        "options": messages.MAX_OPTIONS,
    },
    "The messages of an audited request": {
        "characters": messages.MAX_CHARACTERS,
        "lines": messages.MAX_LINES,
        "sentences": messages.MAX_SENTENCES,
        "characters a sentence": messages.MAX_SENTENCE_CHARACTERS,
    },
    "An audited request": {
        "choices": MAX_CHOICES,
        "tokens in `logit_bias`": MAX_BIASES,
        "characters of `vllm_xargs`": MAX_ARGUMENTS,
    },
    "A formula": {
        "characters": parser.MAX_LENGTH,
        "parts": parser.MAX_NODES,
        "levels": parser.MAX_DEPTH,
        "nested quantifiers": parser.MAX_QUANTIFIERS,
        "digits a number": parser.MAX_DIGITS,
    },
    "A finished chain": {"characters": request.MAX_CHARACTERS, "sentences": request.MAX_SENTENCES},
    "A step in a method's format": {
        "characters": base.MAX_STEP_CHARACTERS,
        "lines": base.MAX_STEP_LINES,
    },
    "A proof in JSON": {"premises": records.MAX_PREMISES, "actions": records.MAX_ACTIONS},
    "A policy": {
        "characters": document.MAX_DOCUMENT_CHARACTERS,
        "sentences": document.MAX_PASSAGES,
    },
}


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [heads, ["---"] * len(heads), *rows])


def settings() -> str:
    rows = []
    for name, field in Settings.model_fields.items():
        if "api_key" not in name:
            most = "".join(f" Up to {each.le}." for each in field.metadata if hasattr(each, "le"))
            default = "" if field.default is None else str(field.default).lower()
            meaning = " ".join(f"{field.description}{most}".split())
            rows.append([f"`--{name.replace('_', '-')}`", default, meaning])
    return table(["Flag", "Default", "Meaning"], rows)


def limits() -> str:
    rows = (
        [name, "; ".join(f"{most:,} {what}" for what, most in each.items())]
        for name, each in LIMITS.items()
    )
    return table(["Input", "At most"], rows)


def current() -> str:
    tables = {"settings": settings(), "limits": limits()}
    marked = re.compile(r"(<!-- (\w+): .*? -->\n).*?(?=<!-- end -->)", re.DOTALL)
    return marked.sub(lambda at: f"{at[1]}\n{tables[at[2]]}\n", REFERENCE.read_text("utf-8"))


if __name__ == "__main__":
    REFERENCE.write_text(current(), "utf-8")
