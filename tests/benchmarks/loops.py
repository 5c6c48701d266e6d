"""Hardmax attention as a loop over a model's weight matrices, in any kind of Python number."""

from operator import mul

from exactformer.model.patterns import rows_read
from exactformer.reals.real import ZERO


def affine(mapping, number):
    columns = [
        ([number(row.get(j, ZERO)) for row in mapping.weight], number(bias))
        for j, bias in enumerate(mapping.bias)
    ]
    # Most weights are 0, and anyone would leave those out.
    terms = [([(i, w) for i, w in enumerate(weights) if w], bias) for weights, bias in columns]
    return lambda x: [sum((x[i] * w for i, w in pairs), bias) for pairs, bias in terms]


def attention(layer, number):
    """A function from all rows, and the indices of some, to those rows after the layer."""
    assert layer.scale == 1
    maps = [(head.query, head.key, head.value, head.output) for head in layer.heads]
    heads = [[affine(each, number) for each in head] for head in maps]

    def apply(rows, wanted):
        after = [rows[i] for i in wanted]
        for query, key, value, output in heads:
            keys = list(map(key, rows))
            for place, i in enumerate(wanted):
                q, reads = query(rows[i]), rows_read(layer.pattern, i, len(rows))
                scores = [sum(map(mul, q, keys[j])) for j in reads]
                top = max(scores)
                taken = [j for j, score in zip(reads, scores, strict=True) if score == top]
                result = value(rows[taken[0]])
                if len(taken) > 1 and layer.scoring == "average-hardmax":
                    columns = zip(*(value(rows[j]) for j in taken), strict=True)
                    result = [sum(column) / len(taken) for column in columns]
                after[place] = [x + y for x, y in zip(after[place], output(result), strict=True)]
        return after

    return apply
