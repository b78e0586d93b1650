"""Monte Carlo tree search: select, expand, roll out, and back the reward up."""

from collections import defaultdict
from math import log, sqrt
from statistics import fmean

from logictrack_vllm.search.node import Node
from logictrack_vllm.search.relay import together
from logictrack_vllm.search.tree import Tree

Returns = dict[Node, list[float]]
"""For each node, the score of every leaf that was reached through it."""


async def mcts(tree: Tree) -> Node:
    """Stops early at an answer with a perfect proof, which no later one could displace."""
    settings = tree.settings
    returns: Returns = defaultdict(list)
    for _ in range(settings.iterations):
        node = _select(tree, returns)
        untried = 0 if _is_terminal(node) else settings.branches - node.tries
        children = await tree.expand(node, untried)
        for leaf in await together(_roll_out(tree, child) for child in children) or [node]:
            for ancestor in leaf.path():
                returns[ancestor].append(leaf.score)
        if (best := tree.best_leaf()).answer and best.merit == (1, True):
            break
    return tree.best_leaf()


def _select(tree: Tree, returns: Returns) -> Node:
    def upper_bound(child: Node) -> float:
        bonus = sqrt(log(len(returns[node])) / len(returns[child]))
        return fmean(returns[child]) + tree.settings.exploration * bonus

    node = tree.root
    while node.children and node.tries >= tree.settings.branches:
        node = max(node.children, key=upper_bound)
    return node


async def _roll_out(tree: Tree, node: Node) -> Node:
    while not _is_terminal(node) and node.reaches(tree.settings.step_threshold):
        if not (children := await tree.expand(node, 1)):
            break
        (node,) = children
    return node


def _is_terminal(node: Node) -> bool:
    return node.expect is None or (node.reward == 0 and not node.excused)
