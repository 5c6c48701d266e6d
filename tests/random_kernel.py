"""A kernel that takes every liberty of the premises of any-order at random."""

import math

LOG2E = math.log2(math.e)
# The bits and the least normal number of the format and of its sums, and the functions' error.
FORMATS = {
    "bfloat16": (8, 2.0**-126, 8, 2.0**-126, 2.0**-7),
    "bfloat16,accumulator=float32": (8, 2.0**-126, 24, 2.0**-126, 2.0**-7),
    "float16": (11, 2.0**-14, 11, 2.0**-14, 2.0**-10),
    "float32": (24, 2.0**-126, 24, 2.0**-126, 2.0**-18),
}


class Kernel:
    def __init__(self, name, draw):
        self.bits, self.least, self.sum_bits, self.least_sum, self.error = FORMATS[name]
        self.draw, self.lean = draw, draw.choice([0, 0.5, 1])

    def either(self, *choices):
        return self.draw.choice(choices)

    def cut(self, x, size, bits, least):
        if abs(x) < least and self.either(0, 1):
            return 0.0
        unit = 2.0 ** (math.frexp(max(size, least))[1] - bits)
        return unit * (math.ceil if self.draw.random() < self.lean else math.floor)(x / unit)

    def use(self, x):
        return self.cut(x, abs(x), self.bits, self.least) if self.either(0, 1, 1, 1) else x

    def wide(self, x):
        return self.cut(x, abs(x), self.sum_bits, self.least_sum)

    def total(self, terms):
        terms, largest = [x for x in terms if x], 0
        if len(terms) > 1:
            terms = [self.either(x, self.wide(x)) for x in terms]
        while len(terms) > 1:
            x, y = (terms.pop(self.draw.randrange(len(terms))) for _ in range(2))
            largest = max(largest, abs(x + y), *map(abs, [x, y, *terms]))
            terms.append(self.cut(x + y, largest, self.sum_bits, self.least_sum))
        return sum(terms)

    def dot(self, xs, ys):
        return self.total(self.use(x) * self.use(y) for x, y in zip(xs, ys, strict=True))

    def times(self, x, y):
        return self.use(x) * self.use(y)

    def over(self, x, y):
        return self.either(self.times(x, 1 / self.use(y)), self.use(x) / self.use(y))

    def roughly(self, x):
        return x * (1 + self.either(-1, 1) * self.error)

    def exp(self, x):
        power = math.exp(x) if self.either(0, 1) else 2 ** self.use(x * self.use(LOG2E))
        return self.roughly(power)

    def summed(self, rows, weights, biases, residual):
        parts = [[self.use(x) * self.use(w) for x, w in zip(*each)] for each in zip(rows, weights)]  # noqa: B905
        parts += [[self.use(x)] for x in [*biases, residual]]
        while len(parts) > 1:
            self.draw.shuffle(parts)
            one, other = (self.either(x, [self.use(self.total(x))]) for x in parts[:2])
            parts[:2] = [one + other]
        return self.total(parts[0])

    def scores(self, query, keys, scale):
        left, right, last = self.either(
            (scale, 1, 1), (1, scale, 1), (1, 1, scale), (scale**0.5, scale**0.5, 1)
        )
        query = [self.times(x, left) for x in query]
        return [self.times(self.dot(query, [self.times(x, right) for x in k]), last) for k in keys]

    def attention(self, scores, values):
        """Keys come in any order, and the maximum is either known or running."""
        order = self.draw.sample(range(len(scores)), len(scores))
        scores = list(map(self.use, scores))
        top, c = self.either(max(scores), scores[order[0]]), self.use(LOG2E)
        powers, total, mixed = {}, 0, 0
        for j in order:
            if scores[j] > top:
                factor, top = self.use(self.exp(self.use(top - scores[j]))), scores[j]
                total, mixed, powers = self.wide(total * factor), self.wide(mixed * factor), None
            apart = self.use(self.use(scores[j] * c) - self.use(top * c))
            power = self.either(self.exp(self.use(scores[j] - top)), self.roughly(2**apart))
            total = self.total([total, self.use(power)])
            mixed = self.total([mixed, self.times(power, values[j])])
            powers = None if powers is None else powers | {j: power}
        if powers is None or self.either(0, 1):
            return self.over(mixed, total)
        return self.total(self.over(p, total) * self.use(values[j]) for j, p in powers.items())

    def norm(self, x, centres, epsilon, gain, bias):
        size = len(x)
        mean = self.over(self.total(map(self.use, x)), size) if centres else 0
        centred = [self.use(y) - self.use(mean) for y in x]
        variance = self.either(
            self.over(self.dot(centred, centred), size),
            self.use(self.over(self.dot(x, x), size)) - self.use(self.times(mean, mean)),
        )
        r = self.use(self.use(variance) + self.use(epsilon)) ** -0.5
        r *= 1 + self.either(-1, 1) * (2.0**-21 if self.bits == 24 else self.error)
        use, times = self.use, self.times
        for y, c, g, b in zip(x, centred, gain, bias, strict=True):
            yield self.either(
                use(times(times(c, r), g)) + use(b),
                use(times(use(times(y, r)) - use(times(mean, r)), g)) + use(b),
                use(times(y, times(r, g))) + use(use(b) - use(times(mean, times(r, g)))),
            )

    def activate(self, name, x):
        use, times = self.use, self.times
        if name == "relu":
            return max(use(x), 0)
        if name in ("sigmoid", "silu"):
            return self.over(x if name == "silu" else 1, 1 + use(self.exp(-use(x))))
        if name == "gelu":
            step = math.erf(use(times(x, 0.5**0.5)))
        else:
            bent = use(x) + use(times(0.044715, times(times(x, x), x)))
            step = math.tanh(use(times((2 / math.pi) ** 0.5, bent)))
        return times(times(0.5, x), 1 + use(step + self.either(-1, 1) * self.error))
