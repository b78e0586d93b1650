"""The small ways in which a formula goes wrong."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import cast

from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Formula,
    Function,
    Node,
    Not,
    Number,
    Quantified,
    Quantifier,
    Relation,
    children,
    constants,
)
from logictrack_vllm.logic.shape import AND, IMPLIES, OR, is_constant

Mutation = Callable[[Node, Formula], Iterator[Node]]
"""What may take the place of one node of a formula."""


def mutants(formula: Formula, mutation: Mutation) -> list[Formula]:
    """Every formula that has the mutation in one place."""

    def variants(node: Node) -> Iterator[Node]:
        yield from mutation(node, formula)
        parts = children(node)
        for at, child in enumerate(parts):
            for variant in variants(child):
                yield _rebuilt(node, (*parts[:at], variant, *parts[at + 1 :]))

    return cast(list[Formula], list(dict.fromkeys(variants(formula))))


def _rebuilt(node: Node, parts: tuple[Node, ...]) -> Node:
    match node, parts:
        case Atom() | Function(), _:
            return replace(node, args=parts)  # type: ignore[arg-type]
        case Not(), (Not(body),):
            return body
        case Not() | Quantified(), (part,):
            return replace(node, body=part)  # type: ignore[arg-type]
    return replace(node, left=parts[0], right=parts[1])  # type: ignore[arg-type]


def _negation(node: Node, _: Formula) -> Iterator[Node]:
    if isinstance(node, Not):
        yield node.body
    elif isinstance(node, Atom | Comparison):
        yield Not(node)


def _arguments(node: Node, _: Formula) -> Iterator[Node]:
    if isinstance(node, Atom) and len(node.args) > 1:
        yield replace(node, args=node.args[::-1])


def _arrow(node: Node, _: Formula) -> Iterator[Node]:
    if isinstance(node, Compound) and node.connective is IMPLIES:
        yield Compound(IMPLIES, node.right, node.left)


def _connective(node: Node, _: Formula) -> Iterator[Node]:
    if isinstance(node, Compound) and node.connective in (AND, OR):
        yield replace(node, connective=OR if node.connective is AND else AND)


def _quantifier(node: Node, _: Formula) -> Iterator[Node]:
    if isinstance(node, Quantified):
        yield from (replace(node, quantifier=q) for q in Quantifier if q is not node.quantifier)


def _conjunct(node: Node, _: Formula) -> Iterator[Node]:
    if isinstance(node, Compound) and node.connective is AND:
        yield from children(node)


def _number(node: Node, _: Formula) -> Iterator[Node]:
    if isinstance(node, Number):
        yield from (Number(node.value + 1), Number(node.value * 10))


def _relation(node: Node, _: Formula) -> Iterator[Node]:
    if isinstance(node, Comparison):
        yield from (replace(node, relation=r) for r in Relation if r is not node.relation)


def _name(node: Node, formula: Formula) -> Iterator[Node]:
    """Another of the sentence's names if it has one, since that is the harder to notice."""
    if isinstance(node, Function) and is_constant(node):
        yield from map(Function, sorted(constants(formula) - {node.name}) or ["morgan"])


def _word(node: Node, _: Formula) -> Iterator[Node]:
    if isinstance(node, Atom | Function) and len(words := node.name.split("_")) > 1:
        for at in range(len(words)):
            yield replace(node, name="_".join(words[:at] + words[at + 1 :]))


MUTATIONS: dict[str, Mutation] = {
    "negation flipped": _negation,
    "arguments swapped": _arguments,
    "arrow reversed": _arrow,
    "and for or, or the reverse": _connective,
    "quantifier changed": _quantifier,
    "conjunct dropped": _conjunct,
    "number changed": _number,
    "relation changed": _relation,
    "name swapped": _name,
    "word dropped": _word,
}
