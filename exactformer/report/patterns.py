"""The analysis of an attention pattern in words, for the terminal and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactformer.patterns import Mask
from exactformer.patterns.analysis import Analysis
from exactformer.patterns.obstacle import Obstacle
from exactformer.report.findings import Line
from exactformer.report.terminal import Terminal
from exactformer.report.text import at, count, show

CAVEAT = (
    "These conditions are sufficient, not necessary: a pattern that meets none of them may still "
    "be universal."
)
THEOREMS = {
    "dense-universality": ("dense", "a full pattern (after Yun et al., 2019)"),
    "sparse-universality": (
        "sparse",
        "self-loops, a path, finite steps (after Yun et al., 2020)",
    ),
    "bigbird": ("BigBird", "a star, whose centre holds no input (Zaheer et al., 2020)"),
}
PICTURE_SIDE = 32
_APPLIES = {True: "applies", False: "does not apply", None: "undecided"}


@dataclass(frozen=True)
class Subject:
    name: str
    parameters: Mapping[str, int]
    analysis: Analysis

    @property
    def title(self) -> str:
        return self.name + at(self.parameters)


def document(subject: Subject) -> dict[str, Any]:
    found = subject.analysis
    answers = "self_loops path_search hamiltonian_path steps slowest_pair star_center star_pattern"
    return {
        "parameters": subject.parameters,
        "tokens": len(found.cycle[0]),
        "connections": _connections(found),
        **{name: getattr(found, name) for name in answers.split()},
        "components": found.components,
        "obstacles": {name: asdict(each) for name, each in found.obstacles.items()},
        "theorems": found.theorems,
        "note": CAVEAT,
    }


def headline(found: Analysis) -> str:
    match [THEOREMS[name][0] for name, holds in found.theorems.items() if holds]:
        case [only]:
            return f"the {only} theorem applies"
        case [*first, last]:
            return f"the {', '.join(first)} and {last} theorems apply"
    return "undecided" if None in found.theorems.values() else "no theorem applies"


def findings(found: Analysis) -> Iterator[Line]:
    *first, last = _connections(found)
    connections = " + ".join([*(f"{each:,}" for each in first), count(last, "connection")])
    cycle = f" in a cycle of {len(found.cycle)} patterns" if len(found.cycle) > 1 else ""
    yield "Size", f"{count(len(found.cycle[0]), 'token')}, and {connections}{cycle}"
    if len(found.components) > 1:
        yield (
            "Components",
            f"{len(found.components):,}, with no edge between them: {show(found.components)}",
        )
    yield "Self-loops", _self_loops(found)
    yield "Path", _path(found)
    yield "Steps", _steps(found)
    yield "Star", _star(found)
    for name, holds in found.theorems.items():
        heading, needs = THEOREMS[name]
        yield heading[0].upper() + heading[1:], f"{_APPLIES[holds]}. It needs {needs}"
    yield "Note", CAVEAT


def _connections(found: Analysis) -> list[int]:
    return [int(np.count_nonzero(mask.matrix)) for mask in found.cycle]


def _self_loops(found: Analysis) -> str:
    if obstacle := found.obstacles.get("self_loops"):
        return f"no: {_missing(found, obstacle)}"
    return "yes: every token reads itself"


def _path(found: Analysis) -> str:
    if found.hamiltonian_path is not None:
        return f"found: in {show(found.hamiltonian_path)} each token reads the one before it"
    if (obstacle := found.obstacles.get("path")) is None:
        return "undecided: the search ran out of branches; raise --max-branches"
    tokens, k = obstacle.tokens, len(obstacle.tokens)
    match obstacle.kind:
        case "apart":
            return f"none: neither of the tokens {tokens[0]} and {tokens[1]} hears from the other"
        case "bottleneck":
            return (
                f"none: all but one of the {k:,} tokens {show(tokens)} need a predecessor of their "
                f"own, and self-loops aside they read fewer than {count(k - 1, 'token')}"
            )
        case "cut":
            return (
                f"none: without {show(tokens)} the tokens fall into more than {k + 1} unconnected "
                f"pieces, and a path would fall into at most {k + 1}"
            )
    return "none: a complete search found no order in which each token reads the one before it"


def _steps(found: Analysis) -> str:
    if found.steps is not None:
        text = f"{found.steps:,}: then every token has heard from every token"
        if found.slowest_pair and found.steps > 1:
            token, source = found.slowest_pair
            text += f". After {count(found.steps - 1, 'layer')}, token {token} lacks token {source}"
        return text
    if tokens := found.obstacles["steps"].tokens:
        if len(tokens) == 1:
            return f"never: token {tokens[0]} reads no other token, so no other affects its output"
        return (
            f"never: the {len(tokens):,} tokens {show(tokens)} read only each other, so no other "
            "affects their outputs"
        )
    return "never: without self-loops tokens lose what they heard, and at no layer do all have all"


def _star(found: Analysis) -> str:
    if obstacle := found.obstacles.get("star"):
        return f"none: even for the centre that lacks fewest edges, {_missing(found, obstacle)}"
    return (
        f"found{_within(found, found.star_pattern)}: token {found.star_center} reads all others, "
        "and they read it and themselves"
    )


def _missing(found: Analysis, obstacle: Obstacle) -> str:
    reader, read = obstacle.tokens
    what = "itself" if reader == read else f"token {read}"
    return f"token {reader} does not read {what}{_within(found, obstacle.pattern)}"


def _within(found: Analysis, pattern: int | None) -> str:
    return f" in pattern {pattern}" if len(found.cycle) > 1 else ""


def densities(mask: Mask, side: int) -> tuple[int, NDArray[np.float64]]:
    """How many tokens wide a cell is, and the share of each cell's pairs that are connected."""
    step = -(-len(mask) // side)
    starts = np.arange(0, len(mask), step)
    strips = np.array([mask.matrix[start : start + step].sum(axis=0) for start in starts])
    sizes = np.diff(starts, append=len(mask))
    return step, np.add.reduceat(strips, starts, axis=1) / np.outer(sizes, sizes)


def show_one(terminal: Terminal, subject: Subject) -> None:
    found = subject.analysis
    style = "bold green" if any(found.theorems.values()) else "bold yellow"
    terminal.line((subject.title, "bold"), ": ", (headline(found), style))
    terminal.paragraphs(findings(found), indent=14)
    for index, mask in enumerate(found.cycle):
        step, shares = densities(mask, PICTURE_SIDE)
        scale = f" A cell is {step} × {step} tokens: # all, + half or more, : some." * (step > 1)
        terminal.line()
        terminal.line((f"  A row reads the columns marked{_within(found, index)}.{scale}", "dim"))
        for row in np.select([shares == 1, shares >= 0.5, shares > 0], ["#", "+", ":"], "·"):
            terminal.line("  " + " ".join(row))


def show_grid(terminal: Terminal, subjects: Sequence[Subject]) -> None:
    def cells(found: Analysis) -> list[str]:
        return [
            "yes" if found.self_loops else "no",
            found.path_search,
            "never" if found.steps is None else str(found.steps),
            "none" if found.star_center is None else str(found.star_center),
            headline(found),
        ]

    terminal.line((subjects[0].name, "bold"))
    terminal.table(
        [*subjects[0].parameters, "self-loops", "path", "steps", "star centre", "result"],
        ([*map(str, each.parameters.values()), *cells(each.analysis)] for each in subjects),
    )
    terminal.paragraphs([("", CAVEAT)], indent=2)
