"""Problems that several test files share."""

from itertools import combinations

from logictrack_vllm.logic.parser import parse


def lines(*texts):
    return {f"P{n}": parse(text) for n, text in enumerate(texts, start=1)}


def chain(length):
    """`p0(a)`, and rules that lead from it to `p{length}(a)`."""
    return ["p0(a)", *(f"forall x. p{n}(x) -> p{n + 1}(x)" for n in range(length))]


def pigeons(count, holes):
    """Satisfiable when the pigeons fit. Twelve in eleven holes keep Z3 busy for minutes."""
    housed = [" or ".join(f"in_{p}_{h}" for h in range(holes)) for p in range(count)]
    alone = [
        " and ".join(f"not (in_{p}_{h} and in_{q}_{h})" for h in range(holes))
        for p, q in combinations(range(count), 2)
    ]
    return lines(*housed, *alone)
