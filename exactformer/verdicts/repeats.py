"""A case must mean the same whenever it is run, whatever was run before it.

A sweep takes that for granted. So afterwards some cases are stated again from the same runs, in
ways that should make no difference, and a claim to which they make one is refused.
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from flint import fmpq

from exactformer.arithmetic.base import Arithmetic
from exactformer.claims.conditions import Condition, differ
from exactformer.claims.domains import as_domain
from exactformer.claims.instance import Case, Instance
from exactformer.claims.slips.memory import Snapshot, widen
from exactformer.doubts import gathering
from exactformer.engine.inputs import snapshot
from exactformer.engine.run import NoAnswer, Run
from exactformer.errors import InputError, Undecided, brief
from exactformer.reals.real import fraction_hash
from exactformer.values import copied, plain
from exactformer.verdicts.evidence import Passed
from exactformer.verdicts.plain_pass import replaying

MAX_CASES = 1024
"""So many are stated again if there is a sign that it could matter, and otherwise one is."""
SECONDS = 1
"""That may take as long as the check has taken, and this much more."""


def require_repeatable(
    instance: Instance,
    arithmetic: Arithmetic,
    cases: Sequence[Case],
    passed: Passed | None = None,
) -> None:
    for memory in (instance.memory, instance.elements):
        memory.require_nothing_used_up()
    if not instance.memory.functions or not instance.statement.has_cases:
        return
    repeats = _Repeats(instance, replaying(arithmetic))
    with gathering():
        repeats.compare(cases, passed.fullest[1] if passed else None)
        if passed and (repeats.changed or repeats.fixed_width or repeats.hashed):
            emptied = repeats.memory.emptied()
            indices = as_domain(range(passed.size)).sample(min(passed.size, MAX_CASES), seed=0)
            done = repeats.compare([passed.case_at(index) for (index,) in indices])
            for name in emptied if done < passed.size else ():
                raise InputError(
                    f"the claim empties {name}, which is used up for later cases; "
                    "let each case work on a copy"
                )


class _Repeats:
    def __init__(self, instance: Instance, arithmetic: Arithmetic) -> None:
        self._instance, self._arithmetic = instance, arithmetic
        memory, elements = instance.memory, instance.elements
        # A generator that fills a cache cannot go back with it.
        self.memory = Snapshot([]) if memory.iterators else memory.changed()
        self._elements = elements.changed(but_blanks=True)
        self._widened = Snapshot([*memory.widened().saved, *elements.widened().saved])
        self._as_left = Snapshot([*self.memory.saved, *self._elements.saved]).present()
        self.changed = {each.name: None for each in self._as_left.saved}
        self.fixed_width = dict.fromkeys([*memory.fixed_width, *elements.fixed_width])
        self.hashed = False
        self._deadline = 2 * time.monotonic() - memory.made_at + SECONDS

    def compare(self, cases: Sequence[Case], count: int | None = None) -> int:
        """Gives how many it had time for. The user's logs and caches are left as they were."""
        done, size = 0, self._instance.cases_at_once(self._arithmetic)
        try:
            for start in range(0, len(cases), size):
                for case, runs in self._instance.runs(
                    cases[start : start + size], self._arithmetic
                ):
                    if not isinstance(runs, Exception):
                        self._compare(case, runs, count)
                        done += 1
                    if time.monotonic() > self._deadline:
                        return done
        except Undecided:
            pass
        finally:
            self._as_left.restore()
        return done

    def _compare(self, case: Case, runs: Sequence[Run], count: int | None) -> None:
        self._as_left.restore()
        with _hashing(self._spy):
            usual = self._stated(case, runs)
        miscounted = count is not None and isinstance(usual, tuple) and len(usual[1]) != count
        if miscounted or differ(usual, self._afresh(case, runs)):
            keeps = f"keep state in {', '.join(self.changed)}" if self.changed else "vary"
            raise InputError(
                f"the claim states something else when it is given {brief(dict(case))} again: "
                f"its functions {keeps}, but must depend on their arguments alone"
            )
        if self.fixed_width and differ(usual, self._in_wide_integers(case, runs)):
            raise InputError(
                f"at {brief(dict(case))} NumPy's integers wrap round, in "
                f"{', '.join(self.fixed_width)}; use Python's, by .tolist()"
            )
        if self.hashed and "sympy" in sys.modules and self._has_sympy_key(case, runs):
            raise InputError(
                "the claim looks for a fraction in a set or dict with SymPy's rationals, which "
                "hash differently; use Fraction or xf.Real there"
            )

    def _spy(self, value: fmpq) -> int:
        self.hashed = True
        return hash(value)

    def _has_sympy_key(self, case: Case, runs: Sequence[Run]) -> bool:
        """Whether SymPy's hash finds something that a hash of neither kind does not."""
        import sympy

        with _hashing(lambda x: hash(sympy.Rational(int(x.p), int(x.q)))):
            theirs = self._afresh(case, runs)
        with _hashing(lambda x: hash(str(x))):
            return differ(theirs, self._afresh(case, runs))

    def _afresh(self, case: Case, runs: Sequence[Run]) -> Any:
        self.memory.restore()
        return self._stated(case, runs, plain, self._elements.restore)

    def _in_wide_integers(self, case: Case, runs: Sequence[Run]) -> Any:
        present = self._widened.present()
        self._widened.restore()
        try:
            return self._stated(case, runs, widen)
        finally:
            present.restore()

    def _stated(
        self,
        case: Case,
        runs: Sequence[Run],
        leaf: Callable[[Any], Any] = plain,
        between: Callable[[], None] = lambda: None,
    ) -> Any:
        """The input and the operands. None is no evidence: rewinding cannot reach all state."""
        instance, input_of = self._instance, self._instance.statement.input
        try:
            given = input_of and snapshot(instance.models[0], input_of(**copied(case, leaf)))
            between()
            stated = instance.read(runs, copied(case, leaf))
        except NoAnswer:
            return "no answer"
        except Exception:
            return None
        parts = [(x.relation, x.operands) if isinstance(x, Condition) else x for x in stated]
        return given, parts


@contextmanager
def _hashing(function: Callable[[fmpq], int]) -> Iterator[None]:
    token = fraction_hash.set(function)
    try:
        yield
    finally:
        fraction_hash.reset(token)
