"""A small leave policy, what a model makes of it, and what it makes of staff's questions."""

from logictrack_vllm.policies.compile import compile_rules
from logictrack_vllm.policies.document import read_document
from logictrack_vllm.policies.review import decided
from logictrack_vllm.reading import opinion
from logictrack_vllm.search.roles import Replies
from tests.scripted import Reader

PARENTAL = (
    "You get paid parental leave if you have at least 12 months of service and work at least "
    "20 hours a week, and not otherwise."
)
POLICY = f"""\
## 1. Annual leave

Staff with less than 24 months of service get 20 days a year, and all others get 25.

## 2. Parental leave

{PARENTAL}

## 3. Sick leave

Sick leave of more than 3 days requires a doctor's note.

Managers may grant extra days in cases of hardship.
"""
COMPILED = """\
SUBJECT | the person
FACT | service(x) | length of service | months
FACT | weekly_hours(x) | working week | hours
FACT | sick_days(x) | sick leave | days
DECIDED | allowance(x) | annual leave allowance | days
DECIDED | gets_parental_leave(x) | gets paid parental leave |
DECIDED | needs_note(x) | needs a doctor's note |
1 | Under 24 months of service gives 20 days. | forall x. service(x) < 24 -> allowance(x) = 20
1 | 24 months of service or more gives 25 days. | forall x. service(x) >= 24 -> allowance(x) = 25
2 | Paid parental leave takes 12 months of service and 20 hours a week. \
| forall x. gets_parental_leave(x) <-> service(x) >= 12 and weekly_hours(x) >= 20
3 | Over 3 days off sick needs a note. | forall x. sick_days(x) > 3 -> needs_note(x)
4 | It is up to a manager whether to grant extra days. | ?
END"""

CASE = "I've been here 3 years. Can I take paid time off when the baby comes?"
_SERVICE = "1 | The user has 3 years of service. | service(user) = 3 * 12\n"
_ASK = "ASK 2 | Does the user get paid parental leave? | gets_parental_leave(user)"
OPEN = "S1. Open: You get paid parental leave.\nAnswer: Unknown"
PROOF = "S1. From P3, P5, P6: You get paid parental leave.\nAnswer: True"


class Translator(Reader):
    """It gives `reading` for anything but a second opinion."""

    def __init__(self, reading, says="Yes"):
        super().__init__(says=says)
        self._reading = reading

    def reply(self, messages):
        is_opinion = messages[0]["content"].startswith(opinion.PROMPT.instructions.strip())
        return self._says if is_opinion else self._reading


def lacking_hours():
    """Reads `CASE`."""
    return Translator(_SERVICE + _ASK, says="Unknown")


def told_hours(sentence=3):
    """Reads `CASE`, and a later sentence that gives 30 hours."""
    return Translator(
        f"{_SERVICE}{sentence} | The user works 30 hours. | weekly_hours(user) = 30\n{_ASK}"
    )


async def reviewed(folder, name="leave"):
    """The rule set's file."""
    draft = await compile_rules(read_document(POLICY, "leave.md"), Replies(Translator(COMPILED)))
    path = folder / f"{name}.toml"
    path.write_text(decided(draft, approve=["P1", "P2", "P3", "P4"]).as_toml(), encoding="utf-8")
    return path
