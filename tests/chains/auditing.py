"""Audits of free-form chains with a scripted model. Every audit must also replay."""

import re
from contextlib import closing

from logictrack_vllm.audit.replay import replay
from logictrack_vllm.chains import reader
from logictrack_vllm.chains.report import Audit
from logictrack_vllm.chains.request import Prose
from logictrack_vllm.search.roles import Roles
from logictrack_vllm.service import Job, Service, audit_prose
from logictrack_vllm.settings import Settings
from tests.scripted import FORMULAS, PREMISES, Reader, problem

GOOD = "Mara is a pilot. So Mara is a worker. Every worker is insured. Therefore, Mara is insured."
LINES = {
    "Since Mara is a pilot, she is a worker.": ["says | pilot(mara)", "so | worker(mara)"],
    "Every worker is insured, so Mara must be insured.": [
        "says | forall x. worker(x) -> insured(x)",
        "so | insured(mara)",
    ],
    **{text: [f"says | {formula}"] for text, formula in FORMULAS.items()},
}


class ChainReader(Reader):
    """It looks each sentence of a chain up in `lines`, and in `mended` when it is asked again.

    As the judge it finds a sentence `idle`, or not, and accepts any premise that it `proposes`.
    """

    def __init__(self, *readings, lines=None, mended=None, idle="Yes", proposes="None", **more):
        super().__init__(*readings, **more)
        self._lines = LINES | (lines or {})
        self._mended = self._lines | (mended or {})
        self._fixed = {"Each message ends": idle, "Each message is": "Yes", "A step of": proposes}

    def reply(self, messages):
        system = messages[0]["content"]
        if system != reader.PROMPT.instructions.strip():
            fixed = [reply for start, reply in self._fixed.items() if system.startswith(start)]
            return fixed[0] if fixed else super().reply(messages)
        self.calls.append(("chain", messages))
        is_first = "Argument:" in messages[-1]["content"]
        task, table = messages[-1 if is_first else -3], self._lines if is_first else self._mended
        written = []
        for number, text in re.findall(r"^\[(\d+)\] (?!\(done\))(.+)", task["content"], re.M):
            if not all(isinstance(each, str) for each in table.get(text, [])):
                return table[text]
            written += [f"{number} | {each}" for each in table.get(text, [])]
        return "\n".join(written)


async def audited(reasoning, posed=None, *, model=None, reasoner=None, **settings):
    posed = posed or problem([*PREMISES, "Mara is rich."])
    model = model or ChainReader()
    with closing(Service(Settings(**{"reading": "literal"} | settings))) as service:
        job, cast = Job(posed, service.settings), Roles(reasoner, model, model)
        audit, _ = await audit_prose(
            service, job, cast, Prose.of(reasoning), reflect=bool(reasoner)
        )
        assert await replay(service.pool, audit) == []
    assert Audit.model_validate_json(audit.model_dump_json()) == audit
    return audit


async def audited_with(sentence, *lines, **settings):
    """A sound chain, whose second line the model reads as `lines`."""
    model = ChainReader(lines={sentence: list(lines)}, idle=settings.pop("idle", "Yes"))
    chain = f"Mara is a pilot.\n{sentence}\n{GOOD}\nAnswer: True"
    return await audited(chain, model=model, **settings)
