"""Function evaluation, case 3: every order of the pairs, every function and every target."""

from functools import cache, partial
from itertools import islice, permutations, product

import mpmath
import numpy as np

import exactformer as xf
from exactformer.proofs.function_evaluation import proof
from exactformer.proofs.function_evaluation.construction import pairs
from exactformer.reals.real import enclose
from tests.benchmarks.loops import affine, attention
from tests.benchmarks.measure import faster, timed, within


def in_numpy(n):
    """The number of right answers. Each order of the keys is one batch."""
    angles = 2 * np.pi * np.arange(n) / n
    cs = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    cases = np.array(list(product(range(n), repeat=n + 1)))
    f, t, each = cases[:, :n], cases[:, n], np.arange(len(cases))
    right = 0
    for order in map(list, permutations(range(n))):
        x = np.zeros((len(cases), n + 1, 4))
        x[:, :n, :2], x[:, :n, 2:], x[:, n, :2] = cs[order], cs[f[:, order]], cs[t]
        chosen = np.einsum("bd,bjd->bj", x[:, n, :2], x[:, :, :2]).argmax(axis=1)
        logits = (x[:, n, 2:] + x[each, chosen, 2:]) @ cs.T
        right += np.count_nonzero(logits.argmax(axis=1) == f[each, t])
    return right


def first_cases(n, count):
    return islice(product(permutations(range(n)), product(range(n), repeat=n), range(n)), count)


def weights_in_mpmath(n, count):
    def number(x):
        return mpmath.mpf(enclose(x, 192).mid().str(40, radius=False))

    model, right = pairs(n).build(), 0
    find, readout = attention(model.layers[0], number), affine(model.readout.logits, number)
    vector = cache(lambda token: list(map(number, model.embedding.vector(token))))
    for order, f, t in first_cases(n, count):
        rows = [*(vector(("pair", k, f[k])) for k in order), vector(("ask", t))]
        logits = readout(*find(rows, [n]))
        right += logits.index(max(logits)) == f[t]
    return right


def formulas_in_mpmath(n, count):
    cs = [mpmath.cos_sin(2 * mpmath.pi * k / n) for k in range(n)]
    zero, right = (mpmath.mpf(0),) * 2, 0
    for order, f, t in first_cases(n, count):
        rows = [*((cs[k], cs[f[k]]) for k in order), (cs[t], zero)]
        query, own = rows[-1]
        scores = [query[0] * key[0] + query[1] * key[1] for key, _ in rows]
        _, value = rows[scores.index(max(scores))]
        x, y = own[0] + value[0], own[1] + value[1]
        logits = [x * c + y * s for c, s in cs]
        right += logits.index(max(logits)) == f[t]
    return right


def rows(n=5, sample=5000):
    ours, result = timed(lambda: xf.check(proof["case-3"], {"n": n}, method="enumeration"))
    floats, right = timed(lambda: in_numpy(n))
    assert (result.verdict, result.inputs_checked) == ("verified", right)
    work = f"Function evaluation, case 3, n={n}: {right:,} inputs"
    yield within(work, "Batched NumPy float64, last row", ours, floats, 3)
    for what, loop in [("the weights", weights_in_mpmath), ("formulas", formulas_in_mpmath)]:
        with mpmath.workprec(128):
            seconds, passed = timed(partial(loop, n, sample))
        assert passed == sample
        baseline = f"An mpmath loop over {what}, last row"
        yield faster("The same", baseline, ours, seconds * right / sample, 200)
