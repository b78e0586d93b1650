"""A problem as it builds up, message by message."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from logictrack_vllm.english.words import as_sentence, pattern, words
from logictrack_vllm.reading.asides import (
    document_doubts,
    topic_doubts,
    topics_about_anyone,
    without_courtesy,
    without_preamble,
)
from logictrack_vllm.reading.doubts import (
    claim_doubts,
    correction_doubts,
    exemption_doubts,
    premise_doubts,
)
from logictrack_vllm.reading.options import option_doubts, state_option
from logictrack_vllm.reading.pieces import Kind
from logictrack_vllm.reading.problem import Problem, SetAside, Statement
from logictrack_vllm.reading.pronouns import Antecedents
from logictrack_vllm.reading.questions import asks, interpret, is_pointer
from logictrack_vllm.reading.turns import THEREFORE, Turn

# With no question mark, "Will likes Tom" and "Have a badge on" only look like questions.
_SURELY_ASKED = pattern(r"\?|^(?:is|are|does|did|can|true)\b")


@dataclass
class Draft:
    """Add the messages in order, then any given premises, then what is asked."""

    premises: list[Statement] = field(default_factory=list)
    claim: Statement | None = None
    options: Sequence[Statement] = ()
    question: str | None = None
    set_aside: list[SetAside] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    # Statements of the messages that gave way to given premises.
    replaced: list[str] = field(default_factory=list)
    earlier_questions: list[str] = field(default_factory=list)

    def add(self, turn: Turn, *, is_follow_up: bool = False) -> None:
        self.set_aside += turn.set_aside
        for text in (*(part.text for part in turn.statements + turn.set_aside), *turn.questions):
            self.doubts += correction_doubts(text, is_follow_up=is_follow_up)
        lead_ins = (text.removesuffix(without_courtesy(text)) for text in turn.questions)
        for text in (*(part.text for part in turn.set_aside), *lead_ins):
            self.doubts += topic_doubts(text)
        sweeping = topics_about_anyone(piece.text for piece in turn.statements)
        for piece in turn.statements:
            kept = without_preamble(piece.text)
            preamble = piece.text.removesuffix(kept)
            self.doubts += topic_doubts(preamble) or document_doubts(preamble, sweeping)
            premise = _reworded(kept, piece.text)
            self.premises.append(premise)
            self.doubts += [piece.doubt] if piece.doubt else premise_doubts(premise.text)
            if piece.kind is not Kind.PLAIN:
                self.doubts.append(f'"{piece.text}" was kept as a premise in spite of its label.')

    def drop_question(self, turn: Turn) -> None:
        """Sets aside what an earlier message asked."""
        self._set_aside(turn.asked, "an earlier question")
        self.earlier_questions += turn.asked
        self.doubts += turn.doubts
        self.doubts += [
            f'"{question}" was set aside as an earlier question, and may hold a premise.'
            for question in turn.questions
            if interpret(question).supposed or not _SURELY_ASKED.search(question)
        ]

    def skip(self, role: str, text: str) -> None:
        self._set_aside([text], f"a message from the {role}")
        if role != "assistant":
            self.doubts.append("A tool's result was not read, and may hold premises.")

    def put_first(self, given: Sequence[Statement]) -> None:
        """Whoever asks in a message means its facts to count, beside any rules that were given."""
        self.premises = [*given, *self._other_than(given)]

    def replace_premises(self, given: Sequence[Statement]) -> None:
        self.replaced = [premise.typed or premise.text for premise in self._other_than(given)]
        self._set_aside(self.replaced, "the premises were given outright")
        self.premises = list(given)
        self.doubts = []

    def ask_given_claim(self, turn: Turn, claim: Statement) -> None:
        self._set_aside(turn.asked, "the claim was given outright")
        is_question = claim.formula is None and asks(claim.text)
        self.claim = self._claim_of(claim.text) if is_question else claim
        self.question = claim.text if is_question else None

    def ask_given_options(self, turn: Turn, options: Sequence[Statement]) -> None:
        self._set_aside(turn.asked[len(turn.questions) :], "the options were given outright")
        self._ask_to_choose(turn, options)

    def ask(self, turn: Turn) -> None:
        self.doubts += turn.doubts
        if turn.options:
            self._set_aside([turn.claim] if turn.claim else [], "the question has options")
            question = " ".join(turn.questions)
            self._ask_to_choose(turn, [state_option(option, question) for option in turn.options])
            return
        self.question = " ".join(turn.asked)
        distinct = {tuple(words(text)): text for text in turn.questions if not is_pointer(text)}
        if turn.claim:
            self.claim = _reworded(THEREFORE.sub("", turn.claim), turn.claim)
        elif len(distinct) == 1:
            self.claim = self._claim_of(*distinct.values())
        if self.claim:
            self.doubts += claim_doubts(self.claim.text)

    def finish(self) -> Problem:
        texts = [premise.text for premise in self.premises]
        antecedents = Antecedents(texts, self.replaced, self.earlier_questions)
        premises = tuple(map(antecedents.resolve, self.premises))
        claim = self.claim and antecedents.resolve(self.claim)
        options = tuple(map(antecedents.resolve, self.options))
        exemptions = exemption_doubts(premises, [claim] if claim else options)
        doubts = tuple(dict.fromkeys(self.doubts + antecedents.doubts + exemptions))
        return Problem(premises, claim, options, self.question, tuple(self.set_aside), doubts)

    def _other_than(self, given: Sequence[Statement]) -> list[Statement]:
        repeats = {tuple(words(premise.text)) for premise in given}
        return [each for each in self.premises if tuple(words(each.text)) not in repeats]

    def _ask_to_choose(self, turn: Turn, options: Sequence[Statement]) -> None:
        self.options = options
        self.question = " ".join(turn.questions) or None
        if self.question:
            self._suppose(interpret(self.question).supposed, self.question)
        typed = [option.typed or option.text for option in options if option.formula is None]
        self.doubts += option_doubts(typed, self.question or "")
        if len(turn.questions) > 1:
            self.doubts.append("There are several questions, and one list of options.")

    def _claim_of(self, question: str) -> Statement | None:
        meaning = interpret(question, [premise.text for premise in self.premises])
        self._suppose(meaning.supposed, question)
        if meaning.doubt:
            self.doubts.append(meaning.doubt)
        return Statement(meaning.claim, typed=question) if meaning.claim else None

    def _suppose(self, supposed: str | None, question: str) -> None:
        if supposed:
            self.premises.append(Statement(supposed, typed=question))
            self.doubts += premise_doubts(supposed)

    def _set_aside(self, texts: Sequence[str], reason: str) -> None:
        self.set_aside += [SetAside(text, reason) for text in texts]


def _reworded(text: str, typed: str) -> Statement:
    return Statement(typed) if text == typed else Statement(as_sentence(text), typed=typed)
