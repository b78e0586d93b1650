"""What the reasoner is told: the problem, and after a rewind the solver's feedback."""

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.model import Message
from logictrack_vllm.audit.problem import Problem, option_id, premise_id
from logictrack_vllm.audit.prompt import Prompt
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import Given, Label, Step, StepStatus

_PROMPT = Prompt.beside(__file__)

_ADVICE = {
    StepStatus.CONTRADICTED: "is wrong",
    StepStatus.LEAP: "skips steps",
    StepStatus.REDUNDANT: "is already known",
    StepStatus.UNTRANSLATABLE: "is unclear. Use the words of the premises",
}


def briefing(problem: Problem, system: str) -> list[Message]:
    """`system` is the user's own system prompt, which follows our instructions."""
    lines = [f"{premise_id(i)}. {each.text}" for i, each in enumerate(problem.premises)]
    if problem.claim:
        lines.append(f"Claim: {problem.claim.text}")
    else:
        lines.append(f"Question: {problem.question or 'Which option follows?'}")
        lines += [f"{option_id(i)}) {each.text}" for i, each in enumerate(problem.options)]
    return _PROMPT.messages("\n".join(lines), system=system)


def step_feedback(step: Step) -> str:
    advice = _ADVICE.get(step.status, "does not follow")
    if step.status is StepStatus.CONTRADICTED:
        advice = "is not open" if step.open else advice
        # Only premises: the reasoner numbers the steps in its own way.
        if premises := [name for name in step.uses if name.startswith("P")]:
            advice += f". See {', '.join(premises)}"
    return f'Checker: "{step.text}" {advice}.\n'


def answer_feedback(answer: Answer, ruling: Ruling, claim: Given | None) -> str:
    if claim and ruling.lacks_proof:
        missing = "" if answer.value == Label.TRUE else "the opposite of "
        return f'Checker: the next step must say {missing}"{claim.text}"\n'
    return f"Checker: the answer is not {answer.text}.\n"
