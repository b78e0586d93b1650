"""One reader for each benchmark's format. It returns None for a record that is to be left out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from logictrack_benchmarks.data.records import SourceRecord
from logictrack_benchmarks.data.rows import (
    IS_IT_TRUE,
    GoldLogic,
    Link,
    Row,
    digest,
    gold_logic,
    label,
    letters,
    sentences,
    tidy,
)
from logictrack_vllm.english.tokens import FUNCTION_WORD, as_sentence, pattern
from logictrack_vllm.files import read_text
from logictrack_vllm.reading.messages import MAX_SENTENCE_CHARACTERS

_LINK = re.compile(r"((?:^fact\d+: .*\n)+)^rule: (.*)\n^conclusion: (.*)", re.MULTILINE)


def read_chain(reasoning: str) -> tuple[Link, ...]:
    return tuple(
        Link(tuple(tidy(fact.partition(":")[2]) for fact in facts.splitlines()), *map(tidy, rest))
        for facts, *rest in _LINK.findall(reasoning)
    )


def reference_steps(row: Row) -> int | None:
    """The length of the row's gold proof. A chain that leaves the claim open proves nothing."""
    return len(row.chain) if row.chain and "Unknown" not in row.right else None


_LABELS = {
    "esnli": {"True": "entailment", "False": "contradiction", "Unknown": "neutral"},
    "folio": {"True": "True", "False": "False", "Unknown": "Uncertain"},
    "logiqa": {"True": "entailment", "False": "not-entailment", "Unknown": "not-entailment"},
    "prontoqa": {"True": "True", "False": "False"},
    "proofwriter": {"True": "True", "False": "False", "Unknown": "Unknown"},
    "sara": {"True": "Entailment", "False": "Contradiction"},
    "semeval": {"True": "valid", "False": "invalid", "Unknown": "invalid"},
    "proverqa": {"True": "True", "False": "False", "Unknown": "Uncertain"},
    "pubmedqa": {"True": "yes", "False": "no", "Unknown": "maybe"},
}
# Every file that answers with a letter lists True, False and Unknown in this order.
_ALIASES = {"a": "True", "b": "False", "c": "Unknown"}
_ALIASES |= {"true": "True", "false": "False", "unknown": "Unknown"}

_ASKING = pattern(r"^(?:based\son\sthe\sabove\sinformation,\s)?is\sthe\sfollowing\s[^?]*\?\s*")
# "Therefore, it must be the case that ...", but not "It is not the case that ...".
_CONCLUDING = pattern(
    r"""^(?:
      (?:therefore|thus|hence|so|consequently|as\s(?:a\s\w+|such)|for\sthis\sreason
        |(?:from|based\son|on)\sth(?:is|ese)[\w\s]*),
    | this\s(?:is\swhy|means(?!\sthat))
    | (?:a|the)\s(?:\w+\s)?(?:conclusion|consequence|implication|inference|result)\b[\w\s]*?is\sthat
    | (?:it|this|we|one)\b (?:(?!\b(?:not|no|never|cannot|false|untrue|impossible|that)\b|n't).)*
      \b(?:follow|conclu|mean|impl|pro[vp]|deduc|infer|consequence|case|true|fact|necess|must|sa[iy]
        |sta[tn]|suggest|demonstrat|assert|argu|claim|clear|deriv|know|entail|certain|establish)
      (?:(?!\b(?:not|no|never|false|untrue|impossible|that)\b).)* \bthat(?:\sthat)?,?
    )\s"""
)
_ASSERTED = pattern(
    r"^the\sconclusion\sthat\s(.+?)\s(?:is\s(?:inescapable|unavoidable)|(?:\w+ly\s)?follows)\.$"
)
_OPTION = re.compile(r"\s*\([A-H]\)\s+")
_CAPITAL = re.compile(r"(\S+) (?=[A-Z])")


def logic_reward(name: str, record: SourceRecord) -> Row | None:
    key = record.text("id")
    if key.partition("_")[0] != name:
        return None
    premise, question = (_joined(record[field]) for field in ("premise", "question"))
    answer = record.text("answer")
    if name == "qasc":
        return _choice(key, _two_facts(premise), question, answer)
    premises = _folio_premises(premise) if name == "folio" else sentences(premise)
    return _judgement(name, key, premises, _ASKING.sub("", question), answer)


def folio(name: str, record: SourceRecord) -> Row:
    premises, claim = _folio_premises(record["premises"]), tidy(record.text("conclusion"))
    formulas = _lines(record.get("premises-fol") or ())
    logic = gold_logic(premises, formulas, claim, record.get("conclusion-fol"))
    answer = record.text("label")
    return _judgement(name, digest(premises, claim, answer), premises, claim, answer, logic)


def logic_llm(name: str, record: SourceRecord) -> Row:
    premises = sentences(record.text("context").replace("[BG]", ""))
    claim = _ASKING.sub("", record.text("question"))
    return _judgement(name, record.text("id"), premises, claim, record.text("answer"))


def proverqa(name: str, record: SourceRecord) -> Row:
    premises, claim = sentences(record.text("context")), _ASKING.sub("", record.text("question"))
    known = {tidy(sentence): formula for sentence, formula in record["nl2fol"].items()}
    formulas = [formula for premise in premises if (formula := known.get(premise))]
    logic = gold_logic(premises, formulas, tidy(claim), record.get("conclusion_fol"))
    key = f"{record.path.stem}_{record.text('id')}"  # Ids restart in each file.
    row = _judgement(name, key, premises, claim, record.text("answer"), logic)
    return replace(row, chain=read_chain(record.get("reasoning") or ""))


def qasc(name: str, record: SourceRecord) -> Row:
    facts = sentences([record.text("fact1"), record.text("fact2")])
    question = record.text("formatted_question")
    return _choice(record.text("id"), facts, question, record.text("answerkey"))


def sara(name: str, record: SourceRecord) -> Row | None:
    """Cases only cite the statutes, so the cited parts are added. Sums of tax are left out."""
    case, claim, answer = (tidy(record.text(field)) for field in ("case", "question", "answer"))
    if re.fullmatch(r"\$?[\d,. ]+", answer):
        return None
    statutes = read_statutes(read_text(record.path.with_name("statutes.txt")))
    if not statutes:
        raise ValueError("the statutes.txt beside it has no sections")
    premises = (*cited_premises(statutes, f"{claim} {case}"), *sentences(case))
    return _judgement(name, digest(case, claim, answer), premises, claim, answer)


def semeval(name: str, record: SourceRecord) -> Row:
    *premises, claim = sentences(record.text("syllogism"))
    claim = _ASSERTED.sub(r"\1", claim).replace(", therefore,", "")
    while opening := _CONCLUDING.match(claim):
        claim = claim[opening.end() :]
    key, answer = record.text("id"), record.text("validity")
    return _judgement(name, key, tuple(premises), as_sentence(claim), answer)


def pubmedqa(name: str, record: SourceRecord) -> Row:
    """Without the abstract's conclusion, which gives the answer away."""
    on_hub = "pubid" in record
    premises = sentences(record["context"]["contexts"] if on_hub else record["contexts"])
    key, labels = record.text("pubid" if on_hub else "id"), _LABELS[name]
    gold = label(record.text("final_decision"), labels)
    return Row(name, key, tidy(record.text("question")), gold, labels, premises)


def _judgement(
    name: str,
    key: str,
    premises: tuple[str, ...],
    claim: str,
    answer: str,
    logic: GoldLogic | None = None,
) -> Row:
    if not premises:
        raise ValueError("there are no premises")
    labels = _LABELS[name]
    gold = label(answer, labels, _ALIASES)
    instruction = "" if "Unknown" in labels else "Answer only True or False."
    return Row(name, key, IS_IT_TRUE, gold, labels, premises, tidy(claim), (), instruction, logic)


def _choice(key: str, facts: tuple[str, ...], question: str, answer: str) -> Row:
    stem, *options = _OPTION.split(tidy(question))
    if len(options) < 2:
        raise ValueError("the question has no options (A), (B), ...")
    # The server would set aside a stem that is not one question, such as "Roots need".
    if sentences(stem) != (stem,) or not stem.endswith("?"):
        stem = f"Which option fits: {'; '.join(s.rstrip('.?! ') for s in sentences(stem))}?"
    labels = letters(len(options))
    return Row("qasc", key, stem, label(answer, labels), labels, facts, options=tuple(options))


def _two_facts(text: str) -> tuple[str, ...]:
    """The first fact often lacks its full stop. Split only where one capital can mark the place."""
    facts = sentences(text)
    starts = [m.end() for m in _CAPITAL.finditer(text) if not FUNCTION_WORD.fullmatch(m[1])]
    if len(facts) > 1 or len(starts) != 1 or len(text[starts[0] :].split()) < 3:
        return facts
    return as_sentence(text[: starts[0]]), as_sentence(text[starts[0] :])


def _joined(text: Any) -> str:
    """e-SNLI comes as lists of tokens."""
    return " ".join(text) if isinstance(text, list) else str(text)


def _lines(text: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(tidy, text.split("\n") if isinstance(text, str) else text)))


def _folio_premises(text: Any) -> tuple[str, ...]:
    """A premise of two sentences stays whole, as it has one formula."""
    return tuple(tidy(line.replace("[BG]", "")) for line in _lines(text))


# ("152", "d", "2") is section 152(d)(2).
Citation = tuple[str, ...]

_SECTION = re.compile(r"Section (\d+)\.")
_ITEM = re.compile(r"\((\w+)\) ?(.*)")
_HEADING = re.compile(r"[A-Z].*(?<![-,.;:])(?<! or)(?<! and)")
_CITED = re.compile(r"sections? \d+[\w()]*(?:(?:,|,? and|,? or) \d+\([\w()]+)*", re.IGNORECASE)
# From subsection down to subclause. Nothing is indented, so a marker's kind gives its level.
_LEVELS = tuple(map(re.compile, ("[a-h]", r"\d+", "[A-H]", "[ivx]+", "[IVX]+", r"\w+")))


@dataclass(frozen=True)
class Provision:
    """A heading keeps only its marker, and a line without a marker only its text."""

    citation: Citation
    marker: str
    text: str


@lru_cache(maxsize=1)
def read_statutes(text: str) -> list[Provision]:
    lines: list[Provision] = []
    at: Citation = ()
    for line in filter(None, map(str.strip, text.split("\n"))):
        if section := _SECTION.match(line):
            at = (section[1],)
            lines.append(Provision(at, "", ""))
        elif item := _ITEM.fullmatch(line):
            at = (*at[:1], *(part for part in at[1:] if _level(part) < _level(item[1])), item[1])
            lines.append(
                Provision(at, f"({item[1]})", "" if _HEADING.fullmatch(item[2]) else item[2])
            )
        elif lines:
            # Text after a list's last item closes the sentence that opened the list.
            at = at[:-1] if lines[-1].marker and lines[-1].text else at
            lines.append(Provision(at, "", line))
    return lines


def cited_premises(statutes: Sequence[Provision], text: str) -> tuple[str, ...]:
    known = {line.citation for line in statutes}
    cited: dict[Citation, None] = {}
    for mention in _CITED.findall(text):
        for written in re.findall(r"\d+(?:\(\w+\))*", mention):
            citation = tuple(re.findall(r"\w+", written))
            # A few cases cite a part that SARA's abridged statutes lack.
            while citation and citation not in known:
                citation = citation[:-1]
            if citation:
                cited[citation] = None
    widest = [one for one in cited if not any(_within(one[:-1], other) for other in cited)]
    premises = (premise for one in widest for premise in _premises(_excerpt(statutes, one)))
    return tuple(dict.fromkeys(premises))


def _level(marker: str) -> int:
    return next(level for level, kind in enumerate(_LEVELS) if kind.fullmatch(marker))


def _within(inner: Citation, outer: Citation) -> bool:
    return inner[: len(outer)] == outer


def _excerpt(statutes: Sequence[Provision], cited: Citation) -> Iterator[Provision]:
    reached = False
    for line in statutes:
        at = line.citation
        reached = reached or at == cited
        # A list of another kind before the cited item is part of its lead-in, as in 1(a)(iii).
        beside = not reached and 1 < len(at) <= len(cited) and _within(cited, at[:-1])
        leads_in = beside and _level(at[-1]) != _level(cited[len(at) - 1])
        if leads_in or _within(at, cited) or _within(cited, at):
            yield line


def _premises(lines: Iterator[Provision]) -> Iterator[str]:
    """A list stays with its lead-in, since an item alone says something else."""
    premise = ""
    for line in lines:
        is_item = line.marker and line.text
        if premise.endswith(".") and not is_item:
            yield premise
            premise = ""
        longer = " ".join(filter(None, (premise, line.marker, line.text)))
        if premise and len(longer) <= MAX_SENTENCE_CHARACTERS:
            premise = longer
        elif line.text:
            name = line.citation[0] + "".join(f"({part})" for part in line.citation[1:])
            if premise:
                yield premise
            premise = f"Section {name}{', continued' if premise else ''}: {line.text}"
    if premise:
        yield premise
