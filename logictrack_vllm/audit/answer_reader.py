"""The one reader of answers: a value, a line that declares one, and a reply's final answer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from fractions import Fraction
from typing import Any, NamedTuple

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import Label
from logictrack_vllm.english.tokens import AUXILIARY
from logictrack_vllm.logic.text import number_text

MAX_CHARACTERS = 10_000
_MAX_LINES = 8
_MAX_NESTING = 6
_MAX_MARKS = 8
_CLOSING_LINES = 3


def _pattern(text: str) -> re.Pattern[str]:
    """Line breaks and their indents only lay the pattern out."""
    return re.compile(re.sub(r"\n *", "", text), re.IGNORECASE)


_WRAPPED = _pattern(
    r"""\\(?:boxed|fbox|mbox|emph|underline|boldsymbol|bm|operatorname|(?:text|math)[a-z]{0,6})
    \s*\{([^{}]*)\}"""
)
_FRACTION = _pattern(r"(?P<whole>\d)? ?\\[dt]?frac ?(?:\{(-?\d+)\} ?\{(\d+)\}|(\d)(\d))")
_MARKUP = _pattern(
    r"""<[|｜](?:im_end|end|end[_▁]?of[_▁]?(?:text|turn|sentence)|eo[tm]_id|return)[|｜]>
    |</s>|<(?:eos|end_of_turn)>|</?(?:final_)?answer>
    |\\[][()!]|\\(?:displaystyle|left|right|bf)\b|\\(?:begin|end)\{(?:equation|align)\*?\}
    |(?<=\d)\\,(?=\d{3})|\\(?=[$%])|(?<!\\)\$(?!\d)|(?<!\\)\$(?=\d[^$\s]*\$(?!\d))
    |(?<![^\W_])[*_]++(?! \d)|(?<=\S)[*_]++(?![^\W_])|`+|[✅✓✔☑👉🎯\ufe0f]"""
)
_GAP = re.compile(r"(?:[^\S\n]|\\[ ,;:]|\\q?quad\b)+")

_OPENING = _pattern(
    r"""(?:[#>•\s]+(?![\d.$£€-])|-++(?!\s?[\d.$£€])
    |(?:so|thus|hence|therefore|finally|in (?:conclusion|summary))\b[,:]?
    |(?:(?:the|my|our) )?(?:(?:final|correct|right|best|short) ){0,2}
    (?:answer(?: choice)?(?: to (?:the|this) question)?|option|choice|result|verdict|conclusion
    |claim|statement)
    (?: (?:is|would be|must be)\b(?:,? (?:therefore|thus|then)\b,?)?(?: ?:)?| ?[:=：]| [-–—] |\n|\Z)
    | )*+"""
)
_MARKED = _pattern(r"answer|(?:correct|right|best) (?:option|choice)|\\boxed|\\fbox")
_BRACED = r"[^{}]*+"
for _ in range(_MAX_NESTING):
    _BRACED = rf"(?:[^{{}}]|\{{{_BRACED}\}})*+"
_DECLARING = _pattern(
    rf"""\\boxed\s*\{{(?P<boxed>{_BRACED})\}}|<answer>(?P<tagged>[^<]*)</answer>
    |\b(?:answer|correct option)[*_ ]{{0,4}}(?::|(?P<passing>is)\b)"""
)
LINE = re.compile(r"^.*\S.*\n?", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!?][*_]* +|\n")

_LABELS = {"yes": Label.TRUE, "no": Label.FALSE} | {label.lower(): label for label in Label}
_CANNOT_TELL = _pattern(
    r"""(?:(?:(?:it|this) )?can(?:not|['’]t| not) be (?:determined|known|decided|concluded)
    |(?:we )?can(?:not|['’]t) (?:tell|say|determine|know)|uncertain|undetermined|indeterminate
    |unclear|(?:not enough|insufficient) information(?: to (?:tell|say|determine))?
    |(?:impossible|no way) to (?:tell|say|determine|know))
    (?: (?:from|based on|with) the (?:given )?(?:information|premises)(?: given| provided)?)?"""
)
_LETTER = _pattern(r"(?:(?:option|choice) )?[(\[]?([a-z])[)\]]?")
_LETTERED = _pattern(r"(?:(?:option|choice) )?[(\[]?([a-z])(?:[)\]][.:]?|[.:]) (.+)")
_TWICE = re.compile(r"(.{1,100}?)(?: \((.+)\)|, (.+))")
_CLAUSE_END = _pattern(r"[,;:.!](?= |\n)|(?<=\))(?= )| [-–—(]|—|\n| (?:because|since|as)\b")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = _pattern(
    rf"""\d{{4}}[-/]\d\d?[-/]\d\d?|{_DAY}(?: of)? {_MONTH},? \d{{4}}|{_MONTH} {_DAY},? \d{{4}}"""
)
_SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_NUMBER = _pattern(
    rf"""(?P<sign>-?[$£€]?-?)(?:(?P<whole>\d{{1,9}}) (?=\d+/))?
    (?P<digits>\d{{1,50}}/\d{{1,50}}|(?:[1-9]\d{{0,2}}(?:,\d{{3}}){{1,15}}|\d{{1,50}})(?:\.\d{{1,50}})?
    |\.\d{{1,50}})(?: (?P<scale>{"|".join(_SCALES)})\b)?"""
)
_UNITS = _pattern(
    r"""[$£€%]|usd|eur|gbp|[kcm]m|[km]?g|ml|mph|percent|feet|inches|(?:dollar|euro|pound|cent|second
    |minute|hour|day|week|month|year|mile|met(?:er|re)|lit(?:er|re)|degree|point)s?"""
)
_NAMES_UNIT = _pattern(
    rf"""how many (?!(?:{AUXILIARY}|of|more|fewer)\b)|what percent
    |\bin (?:{_UNITS.pattern})(?!\w)"""
)
_SPELT_OUT = {
    **dict.fromkeys(("$", "usd"), "dollar"),
    **dict.fromkeys(("€", "eur"), "euro"),
    **dict.fromkeys(("£", "gbp"), "pound"),
    **dict.fromkeys(("%", "percentage"), "percent"),
    **{"km": "kilometer", "cm": "centimeter", "mm": "millimeter", "ml": "milliliter"},
    **{"kg": "kilogram", "g": "gram", "mg": "milligram", "mph": "mile"},
}
# Beside a number, these make it another number or none.
_QUALIFIES = _pattern(
    r"""[<>≤≥≠≈~±^+?\\]|n['’]t\b|\b(?:or|not?|never|least|most|more|less|fewer|over|under|above
    |below|than|up|about|around|roughly|approx\w*|nearly|almost|maybe|perhaps|probably|if|unless
    |before|after|half|dozen|k|m|bn|ish|plus|minus|negative|\w*illions?|hundreds?|thousands?
    |jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?
    |sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b"""
)
_WORD = re.compile(r"[^\W\d_]+")


class Span(NamedTuple):
    """Characters of a text, as in `text[start:end]`."""

    start: int
    end: int


class Declared(NamedTuple):
    """`span` runs from the start of its sentence to the end of its line, or covers several lines.

    If it `is_bare`, the span holds no word that could take the answer back or assert more.
    """

    answer: Answer
    span: Span
    is_bare: bool = True


@dataclass(frozen=True)
class AnswerReader:
    """For one kind of question. If that is open, any text is an answer, and has no `value`.

    `options` has each letter's text. `aliases` are further spellings, in lower case, such as a data
    set's own labels. `units` are the problem's words, one of which may follow an amount.
    If the question that is `asked` names a unit, an amount in any other is no answer.
    """

    claim: bool = False
    options: Mapping[str, str] = field(default_factory=dict)
    quantity: bool = False
    aliases: Mapping[str, str] = field(default_factory=dict)
    units: str = ""
    asked: str = ""

    @classmethod
    def of(cls, ledger: Ledger) -> "AnswerReader":
        said = ledger.statements if not (ledger.claim or ledger.options) else ()
        return cls(
            claim=ledger.claim is not None,
            options={str(each.id): each.text for each in ledger.options},
            quantity=ledger.quantity is not None,
            units=" ".join(f"{each.text} {each.source or ''}" for each in said).lower(),
            asked=f"{asked.text} {asked.source or ''}" if (asked := ledger.quantity) else "",
        )

    @property
    def is_open(self) -> bool:
        return not (self.claim or self.options or self.quantity or self.aliases)

    def value(self, text: str) -> Answer | None:
        """Of a text that is an answer and no more: `yes`, `A) True`, `$1,250.00`, `31 days`."""
        return self._value(plain(text))

    def leading(self, text: str) -> Answer | None:
        """Of a text that starts with an answer, and may go on: `Yes, it does`, `By 2027-04-01`."""
        text = plain(text)
        if whole := self._value(text):
            return whole
        ends = [each.start() for each in _CLAUSE_END.finditer(text)][:3]
        if not self.quantity:
            return next(filter(None, (self._value(text[:end]) for end in ends)), None)
        # A comma may stand within a date, and "25, or 26" is no answer.
        end = re.search(r"[.;!](?= )|\n| \(| (?:because|since)\b|\Z", text)
        found = _amount(text[: end.start()] if end else text)
        is_other_unit = found and replace(self, asked="")._value(text)
        answer = Answer(found[0], found[0]) if found and not is_other_unit else None
        return answer or (self._value(text[: ends[0]]) if ends and not text[0].isdigit() else None)

    def bare(self, text: str) -> Answer | None:
        """Of a line or sentence that gives an answer and says nothing else."""
        said = plain(text)
        start = _opening(said)
        if not self.is_open or _MARKED.search(said[:start]) or _is_enclosed(text):
            return self._value(said[start:]) or (None if self.is_open else self._value(said))
        known = AnswerReader(claim=True, quantity=True, units=self.units)._value(said[start:])
        return self._value(said[start:]) if known else None

    def declarations(self, text: str) -> Iterator[Declared]:
        """The lines that are `bare`, each with any heading, tags or display maths around it."""
        lines = [Span(*each.span()) for each in LINE.finditer(text)]
        first = last = 0
        while last < len(lines):
            start, last = lines[first].start, last + 1
            if last - first < _MAX_LINES and awaits_answer(text[start : lines[last - 1].end]):
                continue
            if answer := self.bare(text[start : lines[last - 1].end]):
                while last < len(lines) and is_markup(text[slice(*lines[last])]):
                    last += 1
                yield Declared(answer, Span(start, lines[last - 1].end))
            first = last

    def final(self, reply: str) -> Declared | None:
        """The last box, `<answer>` or "Answer:" after any `</think>`, or a closing "answer is"."""
        thought, closing, _ = reply.rpartition("</think>")
        reply = "\n" * len(thought + closing) + reply[len(thought + closing) :]
        bare = [each for each in self.declarations(reply) if _MARKED.search(reply, *each.span)]
        known = bare[-1] if bare else None
        ending = [each.start() for each in LINE.finditer(reply)][-_CLOSING_LINES:]
        marks = list(_DECLARING.finditer(reply, known.span.end if known else 0))
        for mark in reversed(marks[-_MAX_MARKS:]):
            if not mark["passing"]:
                return self._declared(reply, mark)
            # "The answer is correct" gives no answer, and takes none back.
            found = self._declared(reply, mark) if mark.start() >= ending[0] else None
            if found and (found.answer.value or not (known or mark is not marks[0])):
                return found
        return known

    def _declared(self, reply: str, mark: re.Match[str]) -> Declared | None:
        start = max([0, *(each.end() for each in _SENTENCE_END.finditer(reply, 0, mark.start()))])
        end = mark.end()
        for line in LINE.finditer(reply[mark.end() :]):
            if mark.lastgroup in ("boxed", "tagged"):
                end += len(reply[end:].partition("\n")[0])
                break
            end = mark.end() + line.end()
            if not is_markup(line[0].strip(": ")):
                break
        span = Span(start, end)
        if answer := self.bare(reply[start:end]):
            return Declared(answer, span)
        enclosed = mark["boxed"] if mark["tagged"] is None else mark["tagged"]
        text = reply[mark.end() : end].lstrip(":*_ ") if enclosed is None else enclosed
        answer = self.leading(text)
        return Declared(answer, span, is_bare=False) if answer else None

    def _value(self, text: str) -> Answer | None:
        if self.is_open:
            return Answer(text, None) if re.search(r"\w", text) else None
        text = " ".join(text.split())
        uncrossed = re.sub("[❌✗✘]", "", text)
        value = self._spelt(uncrossed)
        if value is None and (twice := _TWICE.fullmatch(uncrossed.rstrip(". "))):
            value = self._spelt(twice[1])
            value = value if value == self._spelt(twice[2] or twice[3]) else None
        # A cross beside any other answer may strike it out.
        return Answer(value, value) if value and (text == uncrossed or value == "False") else None

    def _spelt(self, text: str) -> str | None:
        text = _tidy(text)
        if text in self.aliases:
            return self.aliases[text]
        if letter := _LETTER.fullmatch(text):
            name = letter[1].upper()
            return name if name in self.options else self.aliases.get(letter[1])
        if lettered := _LETTERED.fullmatch(text):
            name, said = lettered[1].upper(), _tidy(lettered[2])
            if name in self.options:
                return name if said == _tidy(plain(self.options[name])) else None
            # In "A) True" the letter only numbers the label.
            return self._label(said) if self.claim else None
        named = [name for name, said in self.options.items() if _tidy(plain(said)) == text]
        if len(named) == 1:
            return named[0]
        text = text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text
        label = self._label(text)
        if label and (self.claim or (self.quantity and label == Label.UNKNOWN)):
            return label
        found = _amount(text) if self.quantity else None
        if found is None or not re.fullmatch(r"(?:[a-z] ?= ?|usd |eur |gbp )?", found[1]):
            return None
        unit = found[2].strip()
        stem = unit.removesuffix("s")
        is_own = _WORD.fullmatch(unit) and re.search(rf"\b{stem}s?\b", self.units)
        is_unit = not unit or is_own or _UNITS.fullmatch(unit)
        return found[0] if is_unit and self._is_in_asked_unit(text) else None

    def _is_in_asked_unit(self, amount: str) -> bool:
        if not _NAMES_UNIT.search(self.asked) or _DATE.search(amount):
            return True
        return _unit_words(re.sub(r"^[a-z] ?=", "", amount)) <= _unit_words(self.asked)

    def _label(self, text: str) -> str | None:
        label = Label.UNKNOWN if _CANNOT_TELL.fullmatch(text) else _LABELS.get(text)
        return label.value if label else self.aliases.get(text)


def as_asked(answer: Answer, ledger: Ledger) -> Answer:
    """A finished chain's answer is found before the reading shows what an open question asks."""
    return answer if answer.value else AnswerReader.of(ledger).value(answer.text) or answer


def amount_in(text: str) -> str | None:
    """A lone amount or date, as the solver spells it: `$1,500.00` is `1500`."""
    if text.lstrip().startswith("("):  # A spreadsheet's `(4)` may be 4 or -4.
        return None
    answer = AnswerReader(quantity=True).value(text)
    return answer.value if answer and answer.value != Label.UNKNOWN else None


def awaits_answer(text: str) -> bool:
    """Whether it is only what may stand before an answer, such as `Answer:` or `\\[`."""
    said = plain(text)
    return len(text) <= MAX_CHARACTERS and _opening(said) == len(said)


def is_markup(text: str) -> bool:
    """Whether it has only tags, delimiters and a chat template's tokens."""
    return len(text) <= MAX_CHARACTERS and not plain(text)


def reply_text(reply: str | Sequence[Mapping[str, Any] | str] | None) -> str:
    """Of a string, a list of content parts, or messages, of which the last holds the reply."""
    if reply is None or isinstance(reply, str):
        return reply or ""
    if reply and isinstance(last := reply[-1], Mapping) and ("role" in last or "content" in last):
        return reply_text(last.get("content"))
    parts = [{"text": part} if isinstance(part, str) else part for part in reply]
    spoken = (part for part in parts if part.get("type", "text") in ("text", "output_text"))
    return "\n".join(str(part.get("text") or "") for part in spoken)


def plain(text: str) -> str:
    """Without the markup that only dresses a value. A command such as `\\neg` or `\\sqrt` stays."""
    if len(text) > MAX_CHARACTERS:
        return ""
    text = _FRACTION.sub(_as_fraction, text.replace("{,}", ",").replace("−", "-"))
    for _ in range(_MAX_NESTING):
        text = _WRAPPED.sub(r"\1", text)
    lines = _GAP.sub(" ", _MARKUP.sub("", text)).split("\n")
    return "\n".join(filter(None, (line.strip() for line in lines)))


def _as_fraction(match: re.Match[str]) -> str:
    before = f"{match['whole']} " if match["whole"] else " " * match[0].startswith(" ")
    return f"{before}{match[2] or match[4]}/{match[3] or match[5]}"


def _opening(said: str) -> int:
    match = _OPENING.match(said)
    return match.end() if match else 0


def _is_enclosed(text: str) -> bool:
    """Whether it opens a box or a tag, and has no words of its own outside."""
    mark = re.search(rf"\\boxed\s*\{{{_BRACED}\}}|<answer>[^<]*(?:</answer>)?", text)
    return bool(mark and awaits_answer(text[: mark.start()] + text[mark.end() :].strip(". \n")))


def _tidy(text: str) -> str:
    return " ".join(text.lower().split()).lstrip("\"'“‘ ").rstrip("\"'”’.!。 ")


def _amount(text: str) -> tuple[str, str, str] | None:
    """The text's one number or date, and what stands before and after, if that leaves it be."""
    found = _DATE.search(text) or _NUMBER.search(text)
    if found is None:
        return None
    before, after = text[: found.start()], text[found.end() :]
    if re.search(r"\d", before + after) or _QUALIFIES.search(f"{before} {after}"):
        return None
    if re.search(r"[-–—√] ?$", before) or re.match("[π²³]", after):
        return None
    value = _date(found[0]) if found.re is _DATE else _number(found)
    return (value, before, after) if value else None


def _unit_words(text: str) -> set[str]:
    """In the singular, with one spelling for each unit."""
    found = (_SPELT_OUT.get(each, each) for each in re.findall(r"[$£€%]|[^\W\d_]+", text.lower()))
    return {re.sub("tre$", "ter", each.removesuffix("s")) for each in found} - _SCALES.keys()


def _number(found: re.Match[str]) -> str | None:
    with suppress(ZeroDivisionError):
        size = Fraction(found["digits"].replace(",", "")) + int(found["whole"] or 0)
        scale = _SCALES.get((found["scale"] or "").lower(), 1)
        return number_text(size * scale * (-1) ** found["sign"].count("-"))
    return None


def _date(text: str) -> str | None:
    """A date such as 03/04/2027 is two dates, and so is none."""
    parts = re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)| of\b", "", text.lower()))
    for layout in ("%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y"):
        with suppress(ValueError):
            return datetime.strptime(" ".join(parts), layout).date().isoformat()
    return None
