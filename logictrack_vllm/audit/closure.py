"""The answer-supporting dependency closure: a proof's last line, and all that it rests on."""

from collections.abc import Iterable, Mapping


def closure(final: str | None, grounds: Mapping[str, Iterable[str]]) -> tuple[str, ...]:
    """`grounds` has every line in order, with those it rests on. Only earlier ones count."""
    wanted, found = {final}, []
    for line in reversed(list(grounds)):
        if line in wanted:
            found.append(line)
            wanted.update(grounds[line])
    return tuple(reversed(found))
