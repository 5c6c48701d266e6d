"""The builder that turns named coordinates and forms into weight matrices."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from exactformer.errors import InputError, brief, located, unknown
from exactformer.model.activations import identity_of
from exactformer.model.builder.forms import Form, Linear, Member, Unit, as_form, at_first_member
from exactformer.model.builder.heads import Head, angles_of, scale_of, weights_of
from exactformer.model.builder.stream import Assignment, Stream, as_affine
from exactformer.model.layers import Affine, Attention, Family, FeedForward, Layer, Vector
from exactformer.model.matrices import as_matrix
from exactformer.model.model import Embedding, Model, Readout, Token, as_token
from exactformer.model.norms import NormLayer
from exactformer.model.patterns import Pattern, as_turns
from exactformer.model.positions import Positions
from exactformer.model.repeats import Listing, Loop, Table, entries_of, once_for_all
from exactformer.reals.real import ONE, ZERO, Real


class Network:
    """A model under construction. Declare its coordinates first, then add layers in order.

    A `bos` token is put before every input, as row 0. Embed it as any other token.
    """

    def __init__(self, *, bos: Any = None) -> None:
        self._bos = None if bos is None else as_token(bos)
        self._stream = Stream()
        self._coordinates: dict[str, int] = {}
        self._forms: dict[str, Affine] = {}
        self._tokens: dict[Token, Vector] = {}
        self._kinds: dict[str, tuple[dict[Token, Vector], ...]] = {}
        self._positions: Positions | None = None
        self._layers: list[Layer] = []
        self._attention_depth = 0
        self._readout: Readout | None = None
        self._suffix, self._has_loop, self._is_in_loop = "", False, False

    def coords(self, **sizes: int) -> tuple[Form, ...]:
        """Name the blocks of the residual stream, and give their sizes. Call it once."""
        if self._stream:
            raise InputError("declare all coordinates in one call of coords()")
        blocks = []
        for name, size in sizes.items():
            if type(size) is not int or size < 1:
                raise InputError(f"the size of {name} must be a positive integer, not {size!r}")
            blocks.append(self._stream.extend(name, size))
        self._coordinates = sizes
        return tuple(blocks)

    def name(self, name: str, form: Any) -> Form:
        """Name a form, so that claims can read it as they read a coordinate."""
        with located(f"form {name!r}"):
            if name in self._forms:
                raise InputError("the name is used twice")
            self._forms[name] = self._stream.reading(as_form(form).components)
        return as_form(form)

    def embed(self, tokens: Mapping[Any, Assignment]) -> None:
        """Give each token its vector. Coordinates that are not mentioned are 0."""
        table = self._stream.table(tokens)
        if repeated := table.keys() & self._tokens.keys():
            raise InputError(f"the token {brief(repeated.pop())} is embedded twice")
        self._tokens |= table

    def embed_kind(self, kind: str, *fields: Mapping[Any, Assignment]) -> None:
        """Embed each token (kind, a, b, …) as the sum of its fields' vectors, a table a field."""
        if kind in self._kinds or not fields or not all(isinstance(x, Table) or x for x in fields):
            raise InputError(f"embed the kind {kind!r} once, with a non-empty table for each field")
        self._kinds[kind] = tuple(map(self._stream.table, fields))

    def positions(self, rows: Iterable[Assignment] | Assignment) -> None:
        """Add the i-th vector to row i, counting from 0. Longer inputs are refused.

        For inputs of any length give one vector of formulas in i and the number of rows n, as in
        `{share: "i/n", sign: "(-1)^i", waves: "sinusoidal"}`.
        """
        with located("positions"):
            if self._positions is not None:
                raise InputError("they are given twice; give each row's whole vector at once")
            if isinstance(rows, Mapping):
                self._positions = self._stream.position_formulas(rows)
            elif isinstance(rows, Listing):
                self._positions = cast(Positions, rows.map(self._stream.vector))
            else:
                self._positions = self._stream.rows(rows)

    def attend(
        self,
        name: str,
        *heads: Head,
        scoring: str | None = None,
        scale: Any = 1,
        pattern: str | Mapping[str, Any] | Sequence[Iterable[int]] = "full",
        residual: bool = True,
        norm: Mapping[str, Any] | None = None,
        rotary: str | Sequence[Any] = (),
        prefix: Iterable[Assignment] = (),
        features: str | Sequence[Sequence[Any]] | None = None,
        softcap: Any = None,
        **head: Any,
    ) -> None:
        """Add an attention layer. Pass its `Head`s, or the arguments of a single one.

        `scale` may be "1/sqrt(d)" or "ln(n)". With `softcap=C` a score s becomes C·tanh(s/C).
        `norm` holds the arguments of `Network.norm`, for a pre-norm.
        `rotary` is the angle by position for each pair k: a list, or as in "10000^(-2*k/d)".
        `prefix` holds the vectors of further rows, −P to −1, which every row reads in this layer.
        `features` is for a kernel: "identity", "1+relu", "elu+1", or a Performer's vectors ω.

        With `pattern={"cycle": patterns}` the network's t-th attention layer takes pattern t mod p.
        Add `"only": k` to spend p layers, of which all but that with pattern k have zero weights.
        """
        with located(f"layer {name!r}"):
            options = list(Head.__annotations__)
            if head and not {"query", "key", "add"} <= head.keys() <= set(options):
                raise InputError(f"a head takes {', '.join(options)}, not {', '.join(head)}")
            heads = (*heads, Head(**head)) if head else heads
            if scoring is None and not (heads and all(each.scoring for each in heads)):
                raise InputError('it needs a scoring, such as scoring="softmax"')
            queries = [as_form(each.query).components for each in heads]
            weights = tuple(weights_of(each, self._stream) for each in heads)
            turns, idle = as_turns(pattern, self._attention_depth)
            if self._has_loop and len(turns) > 1:
                raise InputError("a cycle cannot follow an unknown number of layers")
            layer = Attention(
                name,
                weights,
                heads[0].scoring or "" if scoring is None else scoring,
                scale_of(scale, weights),
                turns[0],
                bool(residual),
                None if norm is None else self._stream.norm(norm),
                angles_of(rotary, weights),
                self._stream.rows(prefix),
                features if isinstance(features, str | None) else as_matrix(features),
                None if softcap is None else Real(softcap),
            )
            added = self._append(layer, queries, turns, idle)
            self._attention_depth += added.depth if isinstance(added, Family) else 1

    def feedforward(
        self,
        name: str,
        *,
        add: Assignment,
        residual: bool = True,
        norm: Mapping[str, Any] | None = None,
    ) -> None:
        """Add to each target a constant and a combination of units, which share one activation.

        Units come from `relu`, `Form.activate` or `Form.piecewise`, and `unit * form` is a gated
        one. A layer with no unit at all is linear.
        `norm` holds the arguments of `Network.norm`, for a pre-norm.
        """
        with located(f"layer {name!r}"):
            results: list[Linear] = [{}] * len(self._stream)
            assigned = self._stream.assigned(add)
            is_linear = not any(isinstance(x, Unit) for each in assigned.values() for x in each)
            for column, component in assigned.items():
                results[column] = {Unit(component, "identity"): ONE} if is_linear else component
            units = list({x: None for result in results for x in result if isinstance(x, Unit)})
            if not units:
                raise InputError("a feed-forward layer must add to at least one coordinate")
            activations = {identity_of(unit.activation): unit.activation for unit in units}
            activation, *others = sorted(activations.values(), key=str)
            if others:
                raise InputError(f"a layer has one activation, not {activation} and {others[0]}")
            arguments = [unit.argument for unit in units]
            hidden = self._stream.reading(at_first_member(arguments))
            output = as_affine(results, {unit: i for i, unit in enumerate(units)})
            before = None if norm is None else self._stream.norm(norm)
            gate = None
            if any(unit.gate is not None for unit in units):
                gate = self._stream.reading(
                    [{None: ONE} if x.gate is None else x.gate for x in units]
                )
            layer = FeedForward(name, hidden, output, activation, bool(residual), before, gate)
            self._append(layer, [arguments])

    def norm(
        self,
        name: str,
        *,
        kind: str,
        epsilon: Any,
        on: Any = None,
        gain: Any = None,
        bias: Any = None,
    ) -> None:
        """Replace the coordinates `on`, by default all, by their "layer" or "rms" norm."""
        options = {"kind": kind, "epsilon": epsilon, "on": on, "gain": gain, "bias": bias}
        with located(f"layer {name!r}"):
            self._append(NormLayer(name, self._stream.norm(options)), [])

    def repeat(self, over: Any, add_layers: Callable[[Any], object]) -> None:
        """Call `add_layers(k)` for each k in an `xf.Range`. A layer "low" is then named "low-k"."""
        suffix, count = self._suffix, len(self._layers)
        if self._is_in_loop:  # Its layers would have other names on numbers.
            raise InputError("inside a repeat of unknown size, use a for loop and name each layer")
        if getattr(over, "is_known", True):
            for k in over:
                self._suffix = f"{suffix}-{k}"
                add_layers(k)
            self._suffix = suffix
            return
        self._has_loop = True
        with over.bound() as (index, k):
            self._is_in_loop = True
            once_for_all(add_layers, k)
            self._is_in_loop = False
        if layers := tuple(self._layers[count:]):
            self._layers[count:] = [cast(Layer, Loop(index, layers))]

    def readout(
        self, logits: Mapping[Any, Any] | Form, *, at: int = -1, ties: str = "fail"
    ) -> None:
        """Decode each row: by the largest of `logits`, one form a label, or as one form's value.

        The answer is read in row `at`. A tie fails, or goes to the "first" or "last" label.
        """
        with located("readout"):
            if self._readout is not None:
                raise InputError("it is given twice")
            logits = entries_of(logits) if isinstance(logits, Table) else logits
            labels = tuple(map(as_token, logits)) if isinstance(logits, Mapping) else None
            forms = [*map(as_form, logits.values() if isinstance(logits, Mapping) else [logits])]
            if any(len(form) != 1 for form in forms):
                raise InputError("each logit must be a form of size 1")
            weights = self._stream.reading(as_form(forms).components)
            self._readout = Readout(weights, labels, at, ties)

    def accept(self, score: Form, *, at: int = -1, ties: str = "fail") -> None:
        """Answer "accept" if `score` is positive in row `at`, and "reject" if it is negative.

        A score of 0 is a tie. It fails, unless `ties` is "accept" or "reject".
        """
        rules = {"fail": "fail", "accept": "first", "reject": "last"}
        if ties not in rules:
            raise unknown("tie rule", ties, rules)
        self.readout({"accept": score, "reject": 0}, at=at, ties=rules[ties])

    def build(self) -> Model:
        """The weights so far. Whatever takes a model also takes a network, and calls this."""
        if not self._stream:
            raise InputError("the network has no coordinates; declare them with coords()")
        embedded = self._tokens or self._kinds
        return Model(
            len(self._stream),
            tuple(self._layers),
            Embedding(dict(self._tokens), dict(self._kinds)) if embedded else None,
            self._positions,
            self._readout,
            dict(self._coordinates),
            dict(self._forms),
            self._bos,
        )

    def _append(
        self,
        layer: Attention | FeedForward | NormLayer,
        swept: Sequence[Sequence[Linear]],
        turns: tuple[Pattern, ...] = (),
        idle: int = 0,
    ) -> Layer:
        """Append the layer, or the family that starts with it if a `swept` form has a sweep."""
        if not isinstance(layer.name, str):
            raise InputError("a layer's name is a string")
        layer = replace(layer, name=layer.name + self._suffix) if self._suffix else layer
        members = {
            x for forms in swept for linear in forms for x in linear if isinstance(x, Member)
        }
        if len(members) > 1:
            raise InputError("a layer can use only one sweep()")
        if not (members or idle) or isinstance(layer, NormLayer):
            self._layers.append(layer)
            return layer
        member, cycle = members.pop() if members else Member(1), turns if len(turns) > 1 else ()
        if cycle and isinstance(layer, Attention):
            layer = replace(layer, pattern="full")
        steps = tuple(tuple(linear.get(member, ZERO) for linear in forms) for forms in swept)
        self._layers.append(Family(layer, member.count, steps, cycle, idle))
        return self._layers[-1]


def as_model(model: object) -> Model:
    if isinstance(model, Network):
        return model.build()
    if not isinstance(model, Model):
        raise InputError(f"expected a Network or a Model, not {brief(model)}")
    return model
