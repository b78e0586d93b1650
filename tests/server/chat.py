"""Requests that the server tests share."""

from logictrack_vllm.audit.trace import Trace
from tests.servers import MODEL

PREMISES = [
    {"text": "Every pilot is a worker.", "formula": "forall x. pilot(x) -> worker(x)"},
    {"text": "Mara is a pilot.", "formula": "pilot(mara)"},
]
CLAIM = {"text": "Mara is a worker.", "formula": "worker(mara)"}
TYPED = "Every pilot is a worker. Mara is a pilot. Is Mara a worker?"
REVIEWED = {"premises": PREMISES, "claim": CLAIM}
EASY = {
    "premises": ["Every cat is an animal.", "Tom is a cat."],
    "claim": "Tom is an animal.",
    "reading": "literal",
    "retries": 1,
}
"""The small model's greedy answer to it is short, and verified."""
LOOSE = TYPED.replace("Mara is a pilot.", "A pilot is what Mara is.")
"""It is not plain, so a model has to read it."""
_ROW = {"text": "Five sit in a row.", "formula": "in_row(al, bo, cy, di, ed)"}
WORDY = {"premises": [*PREMISES, _ROW], "claim": CLAIM}
"""It has too many phrases for a grammar to offer, so a reasoner may write what it likes."""


def chat(client, content="Is Mara a worker?", logictrack=REVIEWED, extra=None, **fields):
    fields = {"model": MODEL, "messages": [{"role": "user", "content": content}]} | fields
    body = ({} if logictrack is None else {"logictrack": logictrack}) | (extra or {})
    return client.chat.completions.create(**fields, extra_body=body)


def trace_of(reply):
    return Trace.model_validate(reply.logictrack)


def content_of(chunks, index=0):
    choices = (choice for chunk in chunks for choice in chunk.choices if choice.index == index)
    return "".join(choice.delta.content or "" for choice in choices)
