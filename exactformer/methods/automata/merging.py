"""Finding states that can be merged without adding a path. It is not trusted."""

from collections import defaultdict
from collections.abc import Hashable

from exactformer.methods.automata.graph import Allowance, Graph, Numbering


def classes_of(graph: Graph, allowance: Allowance) -> list[int]:
    """Merge the states that have the same futures, and then those that have the same pasts."""
    ahead = _bisimilar(graph, allowance)
    behind = _bisimilar(graph.merged(ahead).reversed(), allowance)
    return list(map(Numbering[int](), (behind[each] for each in ahead)))


def _bisimilar(graph: Graph, allowance: Allowance) -> list[int]:
    """Split classes until each one's members have the same edges, up to the class of the target.

    A state is looked at again only if one of its targets has moved, so a long chain is cheap.
    """
    entering, final = graph.reversed().edges, set(graph.final)
    classes, sizes, stale = [0] * len(graph), [len(graph)], set(range(len(graph)))
    while stale:
        groups: dict[int, dict[Hashable, list[int]]] = defaultdict(lambda: defaultdict(list))
        for state in stale:
            allowance.spend(1)
            edges = frozenset((x, label, classes[to]) for x, label, to in graph.edges[state])
            groups[classes[state]][state in final, edges].append(state)
        stale = set()
        for old, by_edges in groups.items():
            leaving = sorted(by_edges.values(), key=len)
            if sum(map(len, leaving)) == sizes[old]:
                leaving.pop()
            for members in leaving:
                for state in members:
                    classes[state] = len(sizes)
                    stale.update(source for _, _, source in entering[state])
                sizes[old] -= len(members)
                sizes.append(len(members))
    return list(map(Numbering[int](), classes))
