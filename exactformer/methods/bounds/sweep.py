"""The questions' first cells are cut into numbered blocks, and a shard is a range of those."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from exactformer.arithmetic.base import Indices
from exactformer.arithmetic.rigorous import EXACT
from exactformer.budget import current_budget
from exactformer.claims.domains import Digits
from exactformer.claims.instance import Instance
from exactformer.errors import OUT_OF_MEMORY, Undecided
from exactformer.methods.bounds.layout import DoesNotFit
from exactformer.methods.bounds.numbers import NARROW
from exactformer.methods.bounds.questions import questions
from exactformer.methods.bounds.splitting import Fails, Found, Splitting
from exactformer.methods.bounds.statements import layout_of
from exactformer.methods.enumeration.sweep import Sweep, Tally
from exactformer.verdicts.plain_pass import judged
from exactformer.verdicts.plan import Interrupt

BLOCKS = 32
MOST_CELLS = 1 << 17
"""With which one question begins."""
LEAST_EDGES = 1 << 16
"""A block with fewer, over all its cells, does not repay making its tables."""
WORK_FOR_EACH_INPUT = 4096
"""Splitting may work out so many numbers for each input of the budget."""


class Blocks:
    def __init__(self, instance: Instance, interrupt: Interrupt = lambda: None) -> None:
        self.layout, limit = layout_of(instance), current_budget().inputs
        asked, counts = list(questions(instance.models[0], self.layout)), []
        with NARROW.in_force():  # A graph that does not fit is refused at once.
            asked[0].margins(NARROW)
        most = min(MOST_CELLS, limit // len(asked))
        self.cells_of = lru_cache(maxsize=1)(lambda question: question.first_cells(most))
        for question in asked:
            interrupt()
            counts.append(len(self.cells_of(question)))
        if sum(counts) > limit:
            raise DoesNotFit(f"it needs more cells than --max-inputs, which is {limit:,}")
        self.all = [
            (question, range(start, min(start + size, count)))
            for question, count in zip(asked, counts, strict=True)
            for size in [1 + max(sum(counts) // BLOCKS, LEAST_EDGES // question.edges)]
            for start in range(0, count, size)
        ]

    def arrays(self) -> Iterator[Indices]:
        """All that a block's meaning rests on, but for the model."""
        for column in self.layout.trellis:
            yield from (column.sources, column.targets)
        for row in (x for step in self.layout.steps for x in (*step.rows, step.expected)):
            yield from (np.array([row.column]), row.tokens)
        yield np.array([len(places) for _, places in self.all])


@dataclass(frozen=True)
class CellSweep(Sweep):
    name = "bounds"
    batch_size = 1

    @staticmethod
    def of(instance: Instance, interrupt: Interrupt) -> "CellSweep":
        blocks = Blocks(instance, interrupt)
        sweep = CellSweep(instance, EXACT, len(blocks.all))
        vars(sweep)["blocks"] = blocks
        return sweep

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks(self.instance)

    @property
    def identity(self) -> Mapping[str, str]:
        found = hashlib.sha256(ascii(self.blocks.layout.tokens).encode())
        for array in self.blocks.arrays():
            found.update(ascii(array.shape).encode() + array.astype("<i8").tobytes())
        return {"its cells": found.hexdigest(), "--max-inputs": hex(current_budget().inputs)}

    def tally(self, shard: range, interrupt: Interrupt) -> Tally:
        """Each block has its own share of the work, so that no result depends on the shards."""
        found, work = Found(), current_budget().inputs * WORK_FOR_EACH_INPUT // self.count
        for index in shard:
            question, places = self.blocks.all[index]
            splitting = Splitting(question, self._fails, interrupt, work)
            try:
                splitting.settle(self.blocks.cells_of(question)[places])
            except Fails as failure:
                return Tally(
                    shard.start, index, {"cells": vars(found), "digits": failure.args}, "failure"
                )
            except DoesNotFit as unfit:
                return Tally(shard.start, index, {"cells": vars(found)}, "error", str(unfit))
            except (Undecided, MemoryError) as obstacle:
                reason = str(obstacle) if isinstance(obstacle, Undecided) else OUT_OF_MEMORY
                return Tally(shard.start, index, {"cells": vars(found)}, "undecided", reason)
            found += splitting.found
        return Tally(shard.start, shard.stop, {"cells": vars(found)})

    def _fails(self, digits: Digits) -> bool:
        failure, judge = judged(
            self.instance, [self.instance.statement.domain.element(digits)], EXACT
        )
        if failure is None and judge.open_question is not None:
            raise Undecided(judge.open_question)
        return failure is not None
