"""The elements of a claim's variables as columns, and its functions' tokens as rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from exactformer.claims.domains import Domain
from exactformer.claims.generation import Transducer
from exactformer.methods.bounds.layout import DoesNotFit, Layout, Row, Step
from exactformer.methods.bounds.placeholders import Key, filled, keys_in, moved_by, require_blind
from exactformer.methods.bounds.summaries import Reference, written_by
from exactformer.model.model import as_token
from exactformer.values import copied


class Columns:
    """Each element has a column of its own, unless the k-th of all variables go `together`."""

    def __init__(self, domain: Domain, *, together: bool = False) -> None:
        self._parts, self.keys = _parts_of(domain)
        columns = [[key] for key in self._parts]
        if together:
            lengths = {len(x) if isinstance(x, list) else 0 for x in self.keys.values()}
            if len(lengths) != 1 or 0 in lengths:
                raise DoesNotFit("each variable of a transducer must be xf.sequences of one length")
            columns = list(map(list, zip(*self.keys.values(), strict=True)))
        self._columns = [[], *columns, []]
        self._column_of = {key: k for k, keys in enumerate(self._columns) for key in keys}
        places = [[place for key in keys for place in self._parts[key][1]] for keys in columns]
        self.layout, self._elements = Layout(domain, places), cache(self._chosen)

    def moved(self, role: str, function: Callable[..., Any]) -> Sequence[Any]:
        require_blind(role, function)
        if not (items := moved_by(function, self.keys)):
            raise DoesNotFit(
                f"{role} must give a list of one length, and only move the elements of its "
                "variables, each of which is one token or xf.sequences of one length"
            )
        return items

    def transduced(self, writes: Transducer) -> list[Row]:
        def step(state: Any, column: int, choice: int) -> Any:
            elements = self._elements(column)[choice].items()
            return writes.stepped(state, {name: copied(x) for (name, _), x in elements})

        return self.layout.unfold(writes.start, step, writes.finished)

    def summarised(
        self, role: str, function: Callable[..., Any], reference: Reference
    ) -> list[Row]:
        require_blind(role, function)
        return written_by(self.layout, self._elements, self.keys, function, reference)

    def finished(self, prompt: Sequence[Any], written: Sequence[Row]) -> Layout:
        rows = self.rows(prompt)
        self.layout.steps = [Step([*rows, *written[:k]], row) for k, row in enumerate(written)]
        return self.layout

    def rows(self, items: Sequence[Any]) -> list[Row]:
        rows = []
        for item in items:
            column, *others = {self._column_of[key] for key in keys_in(item)} or {0}
            if others:
                raise DoesNotFit("a token is made of elements from different places")
            tokens = [as_token(filled(item, x)) for x in self._elements(column)]
            rows.append(self.layout.row(column, tokens))
        return rows

    def _chosen(self, column: int) -> list[Mapping[Key, Any]]:
        """For each choice of the column, its elements."""
        places, found = self.layout.places[column], list[Mapping[Key, Any]]()
        parts = {key: self._parts[key] for key in self._columns[column]}
        for digits in self.layout.digits_of(column):
            at = dict(zip(places, digits, strict=True))
            found.append({k: x.element(tuple(at[i] for i in y)) for k, (x, y) in parts.items()})
        if any(x is None for elements in found for x in elements.values()):
            raise DoesNotFit("an element is None, which a library could test for unseen")
        return found


def _parts_of(domain: Domain) -> tuple[dict[Key, tuple[Domain, range]], dict[str, Any]]:
    """The independent parts of a case, each with the places of its digits, and by variable."""
    parts: dict[Key, tuple[Domain, range]] = {}
    keys: dict[str, Any] = {}
    start = 0
    for name, variable in domain.variables.items():
        own: dict[Key, Domain] = {(name, k): x for k, x in enumerate(variable.entries)}
        keys[name] = list(own) or (name, None)
        for key, part in (own or {(name, None): variable}).items():
            parts[key] = part, range(start, start := start + len(part.radices))
    return parts, keys
