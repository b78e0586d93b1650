"""A finished chain, read in a method's format."""

from dataclasses import dataclass

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.problem import Problem, ProblemError
from logictrack_vllm.audit.seam import Format
from logictrack_vllm.audit.steps import Answer, Draft

MAX_LINES = 1_000
MAX_LINE_CHARACTERS = 2_000


@dataclass(frozen=True)
class Chain:
    drafts: tuple[Draft, ...]
    answer: Answer | None


def read_chain(text: str, problem: Problem, format: Format) -> Chain:
    """Raises `ProblemError` at any other text, which a `verified` trace would seem to cover."""
    lines = text.split("\n")
    if len(lines) > MAX_LINES:
        raise ProblemError(f"reasoning has more than {MAX_LINES:,} lines, which is the limit")
    ledger = Ledger.untranslated(problem)
    drafts: list[Draft] = []
    answer: Answer | None = None
    pending = ""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        if len(line) > MAX_LINE_CHARACTERS:
            limit = f"{MAX_LINE_CHARACTERS:,} characters, which is the limit"
            raise ProblemError(f"line {number} of reasoning has more than {limit}")
        if answer:
            raise ProblemError(f"line {number} of reasoning comes after the answer")
        pending += f"{line}\n"
        match format.read(pending, ledger):
            case Draft() as draft:
                drafts.append(draft)
                pending = ""
            case Answer() as given if not format.begins_step(pending):
                answer, pending = given, ""
            case None if not format.begins_step(pending):
                raise ProblemError(f"line {number} of reasoning is neither a step nor an answer")
    if pending:
        raise ProblemError("the last step of reasoning is unfinished")
    return Chain(tuple(drafts), answer)
