"""A second forward pass: plain loops over Fractions, on the JSON of a model file.

It follows the description of the file format, and shares no code with the package.
"""

from copy import deepcopy
from fractions import Fraction

import mpmath

EXP_BITS = 800


def as_fraction(x):
    """The exact value of an mpmath float."""
    negative, mantissa, exponent, _ = x._mpf_
    return (-1) ** negative * int(mantissa) * Fraction(2) ** int(exponent)


def exp(x):
    """The one inexact step. All else stays rational, so rounding breaks no tie between scores."""
    with mpmath.workprec(EXP_BITS):
        return as_fraction(mpmath.exp(mpmath.mpf(x.numerator) / x.denominator))


def dot(left, right):
    return sum((Fraction(a) * Fraction(b) for a, b in zip(left, right, strict=True)), Fraction(0))


def plus(left, right):
    return [Fraction(a) + Fraction(b) for a, b in zip(left, right, strict=True)]


def affine(mapping, row):
    product = [dot(row, column) for column in zip(*mapping["weight"], strict=True)]
    return plus(product, mapping["bias"]) if "bias" in mapping else product


def neighbours(layer, row, length):
    pattern = layer.get("pattern", "full")
    if pattern == "full":
        return range(length)
    if pattern == "causal":
        return range(row + 1)
    return pattern["neighbors"][row]


def offered(layer, head, rows, part):
    """The key or the value of each row that can be read."""
    prefix = layer.get("prefix", [])
    vectors = [affine(head[part], row) for row in [*prefix, *rows]]
    if projection := head.get(f"{part}_projection"):
        vectors = [[dot(r, column) for column in zip(*vectors, strict=True)] for r in projection]
    return dict(enumerate(vectors, -len(prefix)))


def pairwise(layer, head, name, row, column, default):
    if name not in head:
        return default
    return Fraction(head[name][row][column + len(layer.get("prefix", []))])


def features(layer, z):
    kind = layer.get("features", "identity")
    if not isinstance(kind, str):
        return [exp(dot(omega, z) - dot(z, z) / 2) for omega in kind]
    below_zero = {"1+relu": lambda t: 1, "elu+1": exp}
    return z if kind == "identity" else [t + 1 if t > 0 else below_zero[kind](t) for t in z]


def scores(layer, head, rows, row):
    query, scale = (
        features(layer, affine(head["query"], rows[row])),
        Fraction(layer.get("scale", 1)),
    )
    return {
        j: scale * dot(query, features(layer, key)) + pairwise(layer, head, "score_bias", row, j, 0)
        for j, key in offered(layer, head, rows, "key").items()
        if j < 0 or "key_projection" in head or j in neighbours(layer, row, len(rows))
    }


def best(scores):
    return {j for j, score in scores.items() if score == max(scores.values())}


def weights(scoring, scores):
    if not scores or scoring == "kernel":
        return scores
    if scoring == "normalised-kernel":
        shares = scores
    elif scoring == "softmax":
        shares = {j: exp(score - max(scores.values())) for j, score in scores.items()}
    elif scoring == "sparsemax":
        # Martins and Astudillo's rule: the support is the longest prefix that passes this test.
        ordered = sorted(scores.values(), reverse=True)
        size = max(k for k, z in enumerate(ordered, 1) if 1 + k * z > sum(ordered[:k]))
        threshold = (sum(ordered[:size]) - 1) / size
        return {j: max(score - threshold, 0) for j, score in scores.items()}
    else:
        tied = best(scores)
        taken = {
            "average-hardmax": tied,
            "leftmost-hardmax": {min(tied)},
            "rightmost-hardmax": {max(tied)},
        }[scoring]
        shares = {j: Fraction(j in taken) for j in scores}
    total = sum(shares.values())
    return {j: share / total for j, share in shares.items()}


def final_weights(layer, head, rows, row):
    found = weights(layer["scoring"], scores(layer, head, rows, row))
    return {j: x * pairwise(layer, head, "multiplier", row, j, 1) for j, x in found.items()}


def head_output(layer, head, rows, row):
    values = offered(layer, head, rows, "value")
    mixed = [Fraction(0)] * len(head["value"]["weight"][0])
    for j, weight in final_weights(layer, head, rows, row).items():
        mixed = plus(mixed, [weight * x for x in values[j]])
    return affine(head["output"], mixed) if "output" in head else mixed


def activate(activation, t):
    if activation == "relu":
        return max(t, 0)
    slope, intercept = activation["pieces"][0]
    for knot, piece in zip(activation["knots"], activation["pieces"][1:], strict=True):
        if t >= Fraction(knot):
            slope, intercept = piece
    return Fraction(slope) * t + Fraction(intercept)


def new_row(layer, rows, row):
    if layer["type"] == "attention":
        outputs = [head_output(layer, head, rows, row) for head in layer["heads"]]
        update = [sum(column) for column in zip(*outputs, strict=True)]
    else:
        activation, hidden = layer.get("activation", "relu"), affine(layer["hidden"], rows[row])
        update = affine(layer["output"], [activate(activation, t) for t in hidden])
    return tuple(plus(rows[row], update) if layer.get("residual", True) else update)


def members(layer):
    if layer["type"] != "family":
        yield layer
        return
    for index in range(layer["count"]):
        member = deepcopy(layer["first"])
        gates = [x["query"] for x in member["heads"]] if "heads" in member else [member["hidden"]]
        for gate, step in zip(gates, layer["steps"], strict=True):
            gate["bias"] = plus(
                gate.get("bias", [0] * len(step)), [index * Fraction(x) for x in step]
            )
        if "cycle" in layer:
            member["pattern"] = layer["cycle"][index % len(layer["cycle"])]
        yield member


def states(document, rows):
    """The input, and then the rows after each layer."""
    history = [[tuple(map(Fraction, row)) for row in rows]]
    for layer in document["layers"]:
        state = history[-1]
        for member in members(layer):
            state = [new_row(member, state, row) for row in range(len(rows))]
        history.append(state)
    return history


def forward(document, rows):
    return states(document, rows)[-1]
