"""A whole network as data: embeddings, layers, a readout, and names for its coordinates."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, cached_property
from numbers import Integral
from typing import Any, TypeAlias, cast

from exactformer.errors import InputError, brief, located, unknown
from exactformer.model.graph import Graph
from exactformer.model.layers import (
    HARDMAXES,
    Affine,
    Attention,
    Family,
    FeedForward,
    Layer,
    Vector,
)
from exactformer.model.norms import NormLayer
from exactformer.model.positions import PositionFormulas, Positions
from exactformer.model.repeats import Index, Listing, Loop
from exactformer.reals.real import ONE, ZERO, Real, add, binary_value, is_number
from exactformer.values import unpacked

Token: TypeAlias = int | str | Fraction | tuple["Token", ...]
"""Labels are tokens too. A fraction is the value of a float."""

READOUT_TIES = ("fail", "first", "last")


def as_token(token: Any) -> Token:
    """Equal tokens become one: a subclass is its base class, and 1.0 is 1."""
    if type(token) in (int, str, bool, Index):
        return cast(Token, token)
    if isinstance(token, str):
        return str.__str__(token)
    if isinstance(token, tuple | list):
        return tuple(map(as_token, token))
    if isinstance(token, Integral):
        return int(token)
    if type(listed := unpacked(token)) is not type(token):
        return as_token(listed)
    if is_number(token):
        number = (binary_value(token) if isinstance(token, float) else Real(token)).fraction()
        if number.denominator == 1:
            return number.numerator
        if abs(number) < 2**53 and float(number) == number:
            return number
    raise InputError(
        f"a token is a string, an integer, a float or a list of those, not {brief(token)}"
    )


@dataclass(frozen=True, eq=False)
class Embedding:
    tokens: Mapping[Token, Vector]
    kinds: Mapping[str, tuple[Mapping[Token, Vector], ...]]
    """The token (kind, a, b, …) is the sum of a's entry in its kind's first table, b's in the
    second, and so on. Thus n² tokens cost 2n vectors."""

    def __post_init__(self) -> None:
        for token in self.tokens:
            if self.kind_of(token) is not None:
                raise InputError(f"the token {brief(token)} is embedded both alone and by its kind")

    def kind_of(self, token: Any) -> str | None:
        head = token[0] if isinstance(token, tuple) and token else None
        return head if isinstance(head, str) and head in self.kinds else None

    def vector(self, token: Any) -> Vector:
        kind = self.kind_of(token)
        try:
            if kind is None:
                return self.tokens[token]
            parts = [table[part] for table, part in zip(self.kinds[kind], token[1:], strict=True)]
        except (KeyError, ValueError):
            raise InputError(
                f"the token {brief(token)} is not in the vocabulary, which has {self._examples()}"
            ) from None
        total = parts[0]
        for part in parts[1:]:
            total = tuple(map(add, total, part))
        return total

    def vectors(self) -> Iterator[Vector]:
        for table in [self.tokens, *(table for tables in self.kinds.values() for table in tables)]:
            yield from table.values()

    def _examples(self) -> str:
        compound = [(kind, *(next(iter(t)) for t in tables)) for kind, tables in self.kinds.items()]
        return "tokens such as " + ", ".join(map(brief, [*list(self.tokens)[:4], *compound]))


@dataclass(frozen=True, eq=False)
class Readout:
    """Labels a row by its largest logit. Without `labels`, its one output is a number."""

    logits: Affine
    labels: tuple[Token, ...] | None
    at: int = -1
    """The row that holds the model's answer. A BOS token is row 0."""
    ties: str = "fail"

    def __post_init__(self) -> None:
        if type(self.at) is not int:
            raise InputError(f"at is the index of a row, such as -1, not {brief(self.at)}")
        if self.ties not in READOUT_TIES:
            raise unknown("tie rule", self.ties, READOUT_TIES)
        if self.labels is not None and not 0 < len(set(self.labels)) == len(self.labels):
            raise InputError("a readout needs at least one label, and no label twice")


@dataclass(frozen=True, eq=False)
class Model:
    """A network's weights. Make one with `Network` or `load`."""

    width: int
    layers: tuple[Layer, ...]
    embedding: Embedding | None = None
    positions: Positions | None = None
    readout: Readout | None = None
    coordinates: Mapping[str, int] = field(default_factory=dict)
    """The name and size of each block of coordinates, in order."""
    forms: Mapping[str, Affine] = field(default_factory=dict)
    """Further named functions of a row. They are for reading, and no part of the network."""
    bos: Token | None = None
    """A token that is put before every input, as row 0."""

    def __post_init__(self) -> None:
        width = self.width
        if any(isinstance(layer, Graph) for layer in self.layers):
            self._require_bare()
        for index, layer in enumerate(self.layers):
            with located(f"layers[{index}]"):
                width = layer.width_after(width)
                if width != self.width and (self.coordinates or self.forms):
                    raise InputError("a model with named coordinates must keep its width")
        if self.bos is not None:
            with located("bos"):
                if self.embedding is None:
                    raise InputError("a model without an embedding has no tokens")
                self.embedding.vector(self.bos)
        if self.readout:
            labels = self.readout.labels
            self.readout.logits.require("readout", width, len(labels) if labels else 1)
        for name, form in self.forms.items():
            form.require(f"forms.{name}", self.width)
        if self.coordinates and sum(self.coordinates.values()) != self.width:
            raise InputError(f"the sizes of the coordinates must add up to the width, {self.width}")
        vectors: list[Sized] = list(self.embedding.vectors()) if self.embedding else []
        if isinstance(self.positions, PositionFormulas):
            vectors.append(self.positions.columns)
        elif not isinstance(self.positions, Listing):
            vectors += self.positions or ()
        if any(len(vector) != self.width for vector in vectors):
            raise InputError(f"every token and position vector must have {self.width} entries")
        for names in ([layer.name for layer in self.layers], [*self.coordinates, *self.forms]):
            for name, count in Counter(names).items():
                if count > 1:
                    raise InputError(f"the name {brief(name)} is used twice")

    def _require_bare(self) -> None:
        """A graph's pass reads the tokens, and gives the logits, with nothing before or after."""
        graph, embedding = self.layers[0], self.embedding
        parts = self.layers[1:], self.positions, self.coordinates, self.forms, self.bos is not None
        frame = _frame(graph.programs.vocabulary) if isinstance(graph, Graph) else None
        if any(parts) or (embedding, self.readout) != frame:
            raise InputError("an imported graph is a whole model, and takes no further parts")

    @staticmethod
    def of_graph(graph: Graph) -> "Model":
        embedding, readout = _frame(graph.programs.vocabulary)
        return Model(1, (graph,), embedding, readout=readout)

    @cached_property
    def graph(self) -> Graph | None:
        """If it was imported as one."""
        return self.layers[0] if self.layers and isinstance(self.layers[0], Graph) else None

    def labelled_rows(self, length: int) -> range:
        return self.graph.rows(length) if self.graph else range(self.first_input_row, length)

    @property
    def first_input_row(self) -> int:
        return 0 if self.bos is None else 1

    @property
    def templates(self) -> list[Attention | FeedForward | NormLayer]:
        """The layers, with its first member standing for each family."""
        if self.graph:
            raise InputError("an imported graph has no separate layers, which this needs")
        layers: Any = self.layers
        return [x.first if isinstance(x, Family) else x for x in layers]

    @property
    def has_norm(self) -> bool:
        return bool(self.graph) or any(layer.norm for layer in self.templates)

    @property
    def only_hardmax(self) -> bool:
        """Whether its attention just picks rows, so that rational numbers stay rational."""
        if self.graph:
            return False
        layers = (layer for layer in self.templates if isinstance(layer, Attention))
        return all(scoring in HARDMAXES for layer in layers for scoring in layer.scorings)

    @property
    def depth(self) -> int:
        """The number of layers, counting every member of a family."""
        layers: Any = self.layers
        return sum(x.depth if isinstance(x, Family | Loop) else 1 for x in layers)

    @cached_property
    def named(self) -> Mapping[str, Affine]:
        """Every coordinate block and form, as a function of a row."""
        blocks, start = {}, 0
        for name, size in self.coordinates.items():
            entries = [(start + i, i, ONE) for i in range(size)]
            blocks[name] = Affine.sparse(self.width, entries, (ZERO,) * size)
            start += size
        return {**blocks, **self.forms}

    @property
    def column_names(self) -> list[str]:
        blocks = self.coordinates.items()
        return [f"{name}[{i}]" if size > 1 else name for name, size in blocks for i in range(size)]

    def __repr__(self) -> str:
        if self.graph:
            lengths, size = self.graph.programs.by_length, self.graph.programs.vocabulary
            floats = f"; as computed by PyTorch: {', '.join(self.graph.computed)}"
            return (
                f"<Model imported for {size:,} tokens and lengths up to {max(lengths)}"
                f"{floats if self.graph.computed else ''}>"
            )
        return f"<Model of width {self.width} and depth {brief(self.depth)}>"


@cache
def _frame(vocabulary: int) -> tuple[Embedding, Readout]:
    """Around a graph: a token is embedded as its number, and each logit is read as it stands."""
    tokens = range(vocabulary)
    embedding = Embedding({token: (Real(token),) for token in tokens}, {})
    return embedding, Readout(Affine.identity(vocabulary), tuple(tokens))
