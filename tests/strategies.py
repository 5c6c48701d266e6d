"""Random model files and inputs. The numbers are few and small, so that scores often tie."""

from copy import deepcopy
from fractions import Fraction

from hypothesis import strategies as st

from exactformer import Real

HARDMAXES = ("average-hardmax", "leftmost-hardmax", "rightmost-hardmax")
SCORINGS = (*HARDMAXES, "softmax")

# No number exceeds 2 in size, no width 3 and no head size 2. Error bounds in tests rest on this.
INTEGERS = st.sampled_from([1, 0, -1, 2, -2])
RATIONALS = st.sampled_from([1, 0, -1, 2, -2, "1/2", "-1/3", "0.1"])
WIDTHS, HEAD_SIZES, LENGTHS = st.integers(1, 3), st.integers(1, 2), st.sampled_from([3, 2, 4, 1])


def document(*layers):
    return {"format": "exactformer-model/1", "layers": list(layers)}


def vectors(size, numbers):
    return st.lists(numbers, min_size=size, max_size=size)


def matrices(rows, columns, numbers):
    return vectors(rows, vectors(columns, numbers))


def affines(inputs, outputs, numbers):
    return st.fixed_dictionaries(
        {"weight": matrices(inputs, outputs, numbers)}, optional={"bias": vectors(outputs, numbers)}
    )


def patterns(length):
    """Neighbours come in any order, and a row may have none."""
    reads = st.lists(st.integers(0, length - 1), unique=True, max_size=length)
    graphs = st.fixed_dictionaries({"neighbors": vectors(length, reads)})
    return st.sampled_from(["full", "causal"]) | graphs


@st.composite
def heads(draw, width, after, numbers, sizes):
    size, has_output = draw(sizes), draw(st.booleans())
    values = draw(HEAD_SIZES) if has_output else after
    head = {
        "query": draw(affines(width, size, numbers)),
        "key": draw(affines(width, size, numbers)),
        "value": draw(affines(width, values, numbers)),
    }
    return head | {"output": draw(affines(values, after, numbers))} if has_output else head


def attention_layers(width, after, length, numbers, scorings, sizes=HEAD_SIZES):
    required = {
        "type": st.just("attention"),
        "scoring": st.sampled_from(scorings),
        "heads": st.lists(heads(width, after, numbers, sizes), min_size=1, max_size=3),
    }
    return _layers(required, {"scale": numbers, "pattern": patterns(length)}, width == after)


def feedforward_layers(width, after, numbers):
    def with_units(units):
        required = {
            "type": st.just("feedforward"),
            "hidden": affines(width, units, numbers),
            "output": affines(units, after, numbers),
        }
        return _layers(required, {"activation": st.just("relu")}, width == after)

    return WIDTHS.flatmap(with_units)


@st.composite
def piecewise_functions(draw, numbers):
    """Most pieces are 0, so that many members of a family are idle."""
    knots = sorted(draw(st.lists(numbers, unique=True, max_size=3)), key=Fraction)
    pieces = vectors(len(knots) + 1, st.just([0, 0]) | vectors(2, numbers))
    return {"knots": knots, "pieces": draw(pieces)}


def _layers(required, optional, keeps_width):
    if keeps_width:
        return st.fixed_dictionaries(required, optional=optional | {"residual": st.booleans()})
    return st.fixed_dictionaries(required | {"residual": st.just(False)}, optional=optional)


@st.composite
def cases(draw, scorings=HARDMAXES, numbers=RATIONALS, depth=3, inputs=1, feedforward=True):
    """A model file, followed by `inputs` inputs of one length."""
    width, length = draw(WIDTHS), draw(LENGTHS)
    batch = draw(vectors(inputs, matrices(length, width, numbers)))
    layers = []
    for _ in range(draw(st.integers(1, depth))):
        after = draw(st.just(width) | WIDTHS)
        if feedforward and draw(st.sampled_from([False, False, True])):
            layers.append(draw(feedforward_layers(width, after, numbers)))
        else:
            layers.append(draw(attention_layers(width, after, length, numbers, scorings)))
        width = after
    return document(*layers), *batch


@st.composite
def varied(draw, cases, kernels=("identity", "1+relu"), numbers=RATIONALS):
    """Cases in which attention is seldom plain. A kernel "performer" gets random vectors."""
    model, *inputs = deepcopy(draw(cases))
    length = len(inputs[0])
    for layer in (x.get("first", x) for x in model["layers"]):
        if layer["type"] != "attention":
            continue
        weights = [head["query"]["weight"] for head in layer["heads"]]
        if prefix := draw(st.sampled_from([0, 1, 0, 2])):
            layer["prefix"] = draw(matrices(prefix, len(weights[0]), numbers))
        kind = draw(st.sampled_from([*[None] * len(kernels), *kernels]) if kernels else st.none())
        if kind == "performer":
            sizes = {len(weight[0]) for weight in weights}
            kind = draw(matrices(2, *sizes, numbers)) if len(sizes) == 1 else None
        if kind:
            positive = kind != "identity" and Real(layer.get("scale", 1)) > 0
            normalised = positive and draw(st.booleans())
            layer |= {"features": kind, "scoring": "normalised-kernel" if normalised else "kernel"}
        for head in layer["heads"]:
            columns = prefix + length
            if not prefix and layer.get("pattern", "full") == "full" and draw(st.booleans()):
                columns = draw(st.integers(1, 3))
                for name in ("key_projection", "value_projection"):
                    head[name] = draw(matrices(columns, length, numbers))
            for name in ["multiplier", "score_bias"][: 2 - ("normalised" in layer["scoring"])]:
                if draw(st.booleans()):
                    head[name] = draw(matrices(length, columns, numbers))
    return model, *inputs


@st.composite
def family_cases(draw, steps, inputs=2):
    """A model file of one family, followed by inputs. Its gates change sign on the way."""
    width, length = draw(st.integers(1, 2)), draw(st.integers(1, 3))
    sizes = st.sampled_from([1, 1, 1, 2])
    first = draw(
        attention_layers(width, width, length, INTEGERS, HARDMAXES, sizes)
        | feedforward_layers(width, width, INTEGERS)
    )
    gates = [head["query"] for head in first["heads"]] if "heads" in first else [first["hidden"]]
    family = {
        "type": "family",
        "count": draw(st.integers(1, 12)),
        "steps": [draw(vectors(len(gate["weight"][0]), steps)) for gate in gates],
        "first": first,
    }
    return document(family), *draw(vectors(inputs, matrices(length, width, INTEGERS)))
