"""Problems as a person would type them, each with a reading and a proof, for a scripted model."""

from dataclasses import dataclass, field

from tests.scripted import PREMISES, Reader, audit_typed


@dataclass(frozen=True)
class Story:
    """With no `reading`, the model reads word for word. `formulas` are those of the steps."""

    text: str
    proof: str
    reading: str | None = None
    formulas: dict = field(default_factory=dict)
    says: str = "Yes"

    def reader(self, *readings, **fields):
        fields = {"says": self.says, "formulas": self.formulas} | fields
        return Reader(*(readings or filter(None, [self.reading])), **fields)

    async def audit(self, *scripts, reader=None, **settings):
        scripts = scripts or [self.proof]
        return await audit_typed(self.text, reader or self.reader(), *scripts, **settings)


PLAIN = Story(
    f"{' '.join(PREMISES)} Is Mara insured?", "S1. From P1, P2, P3: Mara is insured.\nAnswer: True"
)
SPARE = Story(f"{' '.join(PREMISES)} Mara is rich. Is Mara insured?", PLAIN.proof)
LOOSE = Story(
    "Hi! All our pilots are covered. Mara flies for us. Does she have insurance?",
    "S1. From P1, P2: Mara is insured.\nAnswer: True",
    "2 | Every pilot is insured. | forall x. pilot(x) -> insured(x)\n"
    "3 | Mara is a pilot. | pilot(mara)\n"
    "ASK 4 | Is Mara insured? | insured(mara)",
)
AMOUNT = Story(
    "Tickets are $12.50 each. I need 100, and there's a $5 fee. How much do I pay?",
    "S1. From P1, P2: The user pays $1,255.\nAnswer: 1255",
    "1 | A ticket costs $12.50. | price = 12.5\n"
    "2 | The user pays for 100 tickets and a $5 fee. | total = 100 * price + 5\n"
    "ASK 3 | How much does the user pay? | total = ?",
    {"The user pays $1,255.": "total = 1255", "The user pays $1,250.": "total = 1250"},
    "$1,255.00",
)
DATE = Story(
    "Returns close 30 days after delivery. Mine came on 15 February 2027. By when must I return?",
    "S1. From P1, P2: Returns close on 17 March 2027.\nAnswer: 2027-03-17",
    "1 | Returns close 30 days after delivery. | closing = delivery + 30\n"
    "2 | The delivery was on 15 February 2027. | delivery = 2027-02-15\n"
    "ASK 3 | When do returns close? | closing = ?",
    {"Returns close on 17 March 2027.": "closing = 2027-03-17"},
    "2027-03-17",
)
CHOICE = Story(
    "Ivo beat Nell. Who came last?\nA) Ivo\nB) Nell",
    "S1. From P1: Nell came last.\nAnswer: B",
    "1 | Ivo is ahead of Nell. | place(ivo) < place(nell) and finished(ivo)\n"
    "Option A | Ivo came last. | place(ivo) > place(nell)\n"
    "Option B | Nell came last. | place(nell) > place(ivo)",
    says="B",
)
