"""The builder that turns named coordinates and forms into weight matrices."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from exactformer.arithmetic.real import ONE, ZERO, Real, key
from exactformer.errors import InputError, brief, located
from exactformer.model import layers
from exactformer.model.forms import Coordinate, Form, Linear, Member, Unit, Variable, as_form
from exactformer.model.layers import Affine, Attention, Family, FeedForward, Layer, Vector
from exactformer.model.model import Embedding, Model, Readout, Token, as_token
from exactformer.model.patterns import as_pattern

Assignment = Mapping[Form, Any]
"""What goes into each of some coordinates."""

_MISPLACED: dict[type, str] = {
    Coordinate: "a feed-forward layer reads coordinates only inside relu(), and a layer reads only "
    "those of its own network",
    Unit: "relu() belongs in what a feed-forward layer adds, and cannot be nested",
    Member: "sweep() belongs in a query, or inside relu()",
}


@dataclass(frozen=True, kw_only=True)
class Head:
    """A head that scores by query · key, and adds to each target its form at the rows it attends.

    `gain` multiplies the result after attention: it is the entry of the output matrix.
    """

    query: Any
    key: Any
    add: Assignment
    gain: Any = 1


class Network:
    """A model under construction. Declare its coordinates first, then add layers in order."""

    def __init__(self) -> None:
        self._columns: dict[Variable, int] = {}
        self._coordinates: dict[str, int] = {}
        self._forms: dict[str, Affine] = {}
        self._tokens: dict[Token, Vector] = {}
        self._kinds: dict[str, tuple[dict[Token, Vector], ...]] = {}
        self._positions: tuple[Vector, ...] | None = None
        self._layers: list[Layer] = []
        self._readout: Readout | None = None

    def coords(self, **sizes: int) -> tuple[Form, ...]:
        """Name the blocks of the residual stream, and give their sizes. Call it once."""
        if self._columns:
            raise InputError("declare all coordinates in one call of coords()")
        blocks = []
        for name, size in sizes.items():
            if type(size) is not int or size < 1:
                raise InputError(f"the size of {name} must be a positive integer, not {size!r}")
            block = [Coordinate(name) for _ in range(size)]
            self._columns |= {x: len(self._columns) + i for i, x in enumerate(block)}
            blocks.append(Form({x: ONE} for x in block))
        self._coordinates = sizes
        return tuple(blocks)

    def name(self, name: str, form: Any) -> Form:
        """Name a form, so that claims can read it as they read a coordinate."""
        with located(f"form {name!r}"):
            if name in self._forms:
                raise InputError("the name is used twice")
            self._forms[name] = _affine(as_form(form).components, self._columns)
        return as_form(form)

    def embed(self, tokens: Mapping[Any, Assignment]) -> None:
        """Give each token its vector. Coordinates that are not mentioned are 0."""
        table = self._table(tokens)
        if repeated := table.keys() & self._tokens.keys():
            raise InputError(f"the token {brief(repeated.pop())} is embedded twice")
        self._tokens |= table

    def embed_kind(self, kind: str, *fields: Mapping[Any, Assignment]) -> None:
        """Embed each token (kind, a, b, …) as the sum of its fields' vectors, a table a field."""
        if kind in self._kinds or not fields or not all(fields):
            raise InputError(f"embed the kind {kind!r} once, with a non-empty table for each field")
        self._kinds[kind] = tuple(map(self._table, fields))

    def positions(self, rows: Iterable[Assignment]) -> None:
        """Add the i-th vector to row i, counting from 0. Longer inputs are refused."""
        with located("positions"):
            if self._positions is not None:
                raise InputError("they are given twice; give each row's whole vector at once")
            self._positions = tuple(map(self._vector, rows))

    def attend(
        self,
        name: str,
        *heads: Head,
        scoring: str,
        scale: Any = 1,
        pattern: str | Sequence[Iterable[int]] = "full",
        residual: bool = True,
        **head: Any,
    ) -> None:
        """Add an attention layer. Pass its `Head`s, or the arguments of a single one."""
        with located(f"layer {name!r}"):
            if head and not {"query", "key", "add"} <= head.keys() <= {
                "query",
                "key",
                "add",
                "gain",
            }:
                raise InputError(f"a head takes query, key, add and gain, not {', '.join(head)}")
            heads = (*heads, Head(**head)) if head else heads
            queries = [as_form(each.query).components for each in heads]
            weights = tuple(map(self._head, heads))
            graph = as_pattern(pattern)
            self._append(
                Attention(name, weights, scoring, Real(scale), graph, bool(residual)), queries
            )

    def feedforward(self, name: str, *, add: Assignment, residual: bool = True) -> None:
        """Add to each target a combination of `relu` units and a constant."""
        with located(f"layer {name!r}"):
            results: list[Linear] = [{}] * len(self._columns)
            for column, component in self._assigned(add).items():
                results[column] = component
            units = list({x: None for result in results for x in result if isinstance(x, Unit)})
            if not units:
                raise InputError("a feed-forward layer needs at least one relu()")
            arguments = [unit.argument for unit in units]
            hidden = _affine(_at_first_member(arguments), self._columns)
            output = _affine(results, {unit: i for i, unit in enumerate(units)})
            self._append(FeedForward(name, hidden, output, residual=bool(residual)), [arguments])

    def readout(
        self, logits: Mapping[Any, Any] | Form, *, at: int = -1, ties: str = "fail"
    ) -> None:
        """Decode each row: by the largest of `logits`, one form a label, or as one form's value.

        The answer is read in row `at`. A tie fails, or goes to the "first" or "last" label.
        """
        with located("readout"):
            if self._readout is not None:
                raise InputError("it is given twice")
            labels = tuple(map(as_token, logits)) if isinstance(logits, Mapping) else None
            forms = [*map(as_form, logits.values() if isinstance(logits, Mapping) else [logits])]
            if any(len(form) != 1 for form in forms):
                raise InputError("each logit must be a form of size 1")
            weights = _affine(as_form(forms).components, self._columns)
            self._readout = Readout(weights, labels, at, ties)

    def build(self) -> Model:
        """The weights so far. Whatever takes a model also takes a network, and calls this."""
        if not self._columns:
            raise InputError("the network has no coordinates; declare them with coords()")
        embedded = self._tokens or self._kinds
        return Model(
            len(self._columns),
            tuple(self._layers),
            Embedding(dict(self._tokens), dict(self._kinds)) if embedded else None,
            self._positions,
            self._readout,
            dict(self._coordinates),
            dict(self._forms),
        )

    def _head(self, head: Head) -> layers.Head:
        query, keys = as_form(head.query).components, as_form(head.key).components
        if not 0 < len(query) == len(keys):
            raise InputError(f"the query has size {len(query)} but the key has size {len(keys)}")
        values, gain = self._assigned(head.add), Real(head.gain)
        if not values:
            raise InputError("a head must add to at least one coordinate")
        placed = [(i, column, gain) for i, column in enumerate(values)]
        return layers.Head(
            _affine(_at_first_member(query), self._columns),
            _affine(keys, self._columns),
            _affine(list(values.values()), self._columns),
            Affine.sparse(len(values), placed, (ZERO,) * len(self._columns)),
        )

    def _append(self, layer: Attention | FeedForward, gates: Sequence[Sequence[Linear]]) -> None:
        """Append the layer, or the family that starts with it if its gates mention a sweep."""
        if not isinstance(layer.name, str):
            raise InputError("a layer's name is a string")
        members = {x for gate in gates for linear in gate for x in linear if isinstance(x, Member)}
        if len(members) > 1:
            raise InputError("a layer can use only one sweep()")
        if not members:
            self._layers.append(layer)
            return
        member = members.pop()
        steps = tuple(tuple(linear.get(member, ZERO) for linear in gate) for gate in gates)
        self._layers.append(Family(layer, member.count, steps))

    def _table(self, tokens: Mapping[Any, Assignment]) -> dict[Token, Vector]:
        table = {}
        for token, assignment in tokens.items():
            with located(f"token {brief(token)}"):
                table[as_token(token)] = self._vector(assignment)
        return table

    def _vector(self, assignment: Assignment) -> Vector:
        vector = [ZERO] * len(self._columns)
        for column, component in self._assigned(assignment).items():
            if component.keys() - {None}:
                raise InputError("an embedding holds numbers, not forms")
            vector[column] = component.get(None, ZERO)
        return tuple(vector)

    def _assigned(self, assignment: Assignment) -> dict[int, Linear]:
        """The form that each target column receives."""
        if not isinstance(assignment, Mapping):
            raise InputError(f"expected {{coordinates: value}}, not {brief(assignment)}")
        assigned = {}
        for target, value in assignment.items():
            targets, values = as_form(target).components, as_form(value).components
            if len(targets) != len(values):
                raise InputError(f"{len(targets)} coordinates are given {len(values)} values")
            for linear, component in zip(targets, values, strict=True):
                column = self._column(linear)
                if column in assigned:
                    raise InputError("a coordinate is given two values")
                assigned[column] = component
        return assigned

    def _column(self, target: Linear) -> int:
        if len(target) == 1:
            ((variable, coefficient),) = target.items()
            if variable in self._columns and key(coefficient) == key(ONE):
                return self._columns[variable]
        raise InputError("a target must be plain coordinates of this network, from coords()")


def as_model(model: object) -> Model:
    if isinstance(model, Network):
        return model.build()
    if not isinstance(model, Model):
        raise InputError(f"expected a Network or a Model, not {brief(model)}")
    return model


def _at_first_member(components: Sequence[Linear]) -> list[Linear]:
    return [{x: c for x, c in each.items() if not isinstance(x, Member)} for each in components]


def _affine(components: Sequence[Linear], inputs: Mapping[Variable, int]) -> Affine:
    entries = []
    for column, component in enumerate(components):
        for variable, coefficient in component.items():
            if variable in inputs:
                entries.append((inputs[variable], column, coefficient))
            elif variable is not None:
                raise InputError(_MISPLACED[type(variable)])
    return Affine.sparse(len(inputs), entries, tuple(each.get(None, ZERO) for each in components))
