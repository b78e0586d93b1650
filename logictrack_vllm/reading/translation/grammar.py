"""A regular expression for one sentence's formula. Whatever matches it parses.

It offers only the sentence's own words and the logic that they can express, which spares a small
model most of its mistakes. The guards do not rely on it: a remote model may ignore it.
"""

from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.fragments import any_of, atoms
from logictrack_vllm.reading.translation.words import Words, opens_class

_MAX_LENGTH = 16_000
"""Past this, xgrammar needs a second or more to compile it."""
_EXISTENTIAL = lexicon.SOMEONE | {"some", "there"}
_NOUNLESS = lexicon.EVERYONE | {"nobody", "nothing"}
_QUANTIFIERS = lexicon.UNIVERSAL | _EXISTENTIAL | _NOUNLESS
_CLAUSES = lexicon.RELATIVES | {"if", "unless", "only", "and", "or", "but", "except"}


def grammar(words: Words) -> str | None:
    """None if the sentence has no words to build a formula from, or too many ways to."""
    if not words:
        return None
    quantified = bool(_little(words) & _QUANTIFIERS) or words[0].text in ("no", "only")
    ground = "" if quantified else _ground(words)
    general = _general(words) if quantified or _may_be_general(words) else ""
    pattern = any_of([ground, general])
    return pattern if 0 < len(pattern) <= _MAX_LENGTH else None


def _little(words: Words) -> set[str]:
    return {word.text for word in words if not word.content}


def _may_be_general(words: Words) -> bool:
    starts = [0, *(at + 1 for at, word in enumerate(words[:-1]) if word.text == "if")]
    return any(words[at].text in lexicon.INDEFINITE or opens_class(words[at:]) for at in starts)


def _ground(words: Words) -> str:
    little = _little(words)
    if not little & {"if", "unless"}:
        whole = range(len(words))
        return _side(words, whole, variable=False, several=bool(little & {"and", "or", "nor"}))
    condition, result = (_side(words, zone, variable=False) for zone in _zones(words))
    arrow = "<->" if {"if", "and", "only"} <= little else "->"
    return condition and result and f"{condition} {arrow} {result}"


def _general(words: Words) -> str:
    little, first = _little(words), words[0].text
    facts = _side(words, range(len(words)), variable=True, stacked=True)
    existential = facts and rf"exists x\. {facts}"
    if first in ("some", "there"):
        return existential
    before, after = _zones(words)
    conditions = _side(words, before, variable=True, stacked=True)
    if [word.text for word in words[:2]] in (["if", "a"], ["if", "an"]) and len(words) > 2:
        # Models tend to lose the guest of "if a guest pays".
        noun = atoms(words, range(2, 3), variable=True)
        conditions = noun and conditions and f"{noun} and {conditions}"
    result = _side(words, after, variable=True)
    if not (conditions and result):
        return ""
    if {"if", "and", "only"} <= little:
        result = rf"(?:{result}|\({result} <-> {result}\))"
    optional = "?" if first in _NOUNLESS else ""
    universal = rf"{'not ' * (first == 'not')}forall x\. (?:{conditions} -> ){optional}{result}"
    return any_of([universal, existential]) if first.startswith("some") else universal


def _zones(words: Words) -> tuple[range, range]:
    """Where the atoms before the arrow can start, and where those after it can."""
    texts = [word.text for word in words]
    marks = [at for at, text in enumerate(texts) if text == ("then" if "then" in texts else ",")]
    if texts[0] == "if" and len(marks) == 1:
        return range(marks[0]), range(marks[0], len(words))
    verbs = [at for at, text in enumerate(texts) if text in lexicon.FINITE | lexicon.COPULAS]
    if len(verbs) == 1 and _little(words).isdisjoint(_CLAUSES):
        return range(verbs[0]), range(verbs[0], len(words))
    return range(len(words)), range(len(words))


def _side(
    words: Words, zone: range, *, variable: bool, several: bool = False, stacked: bool = False
) -> str:
    """One side of an arrow: `several` atoms or one, `stacked` with no word to join them or not."""
    atom, little = atoms(words, zone, variable=variable), _little(words[zone.start : zone.stop])
    if not (atom and (stacked or little & {"and", "but", "or", "nor", "who", "that"})):
        return atom
    joiners = [" and ", " or "] if little & {"and", "or"} else [" and "]
    if {"or", "not", "both"} <= little:
        joiners.append(" xor ")
    unit = rf"(?:{atom}|\({atom} or {atom}\))" if "or" in little else atom
    return f"(?:{unit}{any_of(joiners)}){'+' if several else '*'}{unit}"
