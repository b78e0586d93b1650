"""Beam search: extend the best few paths side by side, one line at a time."""

from itertools import chain

from logictrack_vllm.search.node import Node
from logictrack_vllm.search.relay import together
from logictrack_vllm.search.tree import Tree


async def beam(tree: Tree) -> Node:
    """Ends when the best path has. If every new line is pruned, the best one goes forward."""
    settings = tree.settings
    frontier = [tree.root]
    while frontier[0].expect:
        layers = await together(tree.expand(n, settings.branches) for n in frontier if n.expect)
        candidates = [*(node for node in frontier if not node.expect), *chain(*layers)]
        if not candidates:
            break
        candidates.sort(key=lambda node: (node.merit, node.answer is not None), reverse=True)
        survivors = [node for node in candidates if node.reaches(settings.beam_threshold)]
        frontier = survivors[: settings.beam_width] or candidates[:1]
    return frontier[0]
