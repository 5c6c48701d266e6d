"""The construction's own weights, on a star of any size. Nothing here is assumed."""

from fractions import Fraction
from typing import Any

from sympy import And, Eq, Implies, IndexedBase, Ne, symbols

import exactformer as xf
from exactformer.proofs.bigbird import for_all as formulas
from exactformer.proofs.bigbird.construction import Grid, compact, place_value, proof, stack
from exactformer.proofs.bigbird.for_all import D, M, N, S, T, a, f, global_ids, i, k, l, low, n

p = symbols("p", integer=True)
WINDOWS = low_from, low_to, high_from, high_to = symbols("low_from low_to high_from high_to")
x, z, after, P, g, rule = map(IndexedBase, ["x", "z", "after", "P", "g", "rule"])


def one_phase(
    n: int,
    d: int,
    D: int,
    low_from: Any,
    low_to: Any,
    high_from: Any,
    high_to: Any,
    more_gain: int = 0,
) -> xf.Network:
    grid = Grid(n, d, Fraction(1) / D)
    first, second = grid.phase((low_from, low_to), (high_from, high_to))
    return stack(grid, [first._replace(gain=first.gain + more_gain), second])


def in_order(M: Any, delta: Any, windows: Any = WINDOWS) -> list[Any]:
    """The low window holds only z[p], and the high one only z[0], which row p then passes.

    The least other id is that of the next token, or in the last phase that of the first.
    """
    low_from, low_to, high_from, high_to = windows
    is_least = Implies(p < n, z[p + 1] <= z[i]), Implies(Eq(p, n), z[1] <= z[i])
    other = And(low_to + delta <= z[i], *is_least, z[i] + delta <= high_from)
    return [
        [low_from <= z[p], z[p] <= low_to],
        xf.each(i, 1, n, Implies(Ne(i, p), other)),
        [high_from <= z[0], z[0] <= high_to, high_to + delta <= low(z[p], z[0], M)],
    ]


def after_a_phase(printed: bool = False) -> list[Any]:
    def recurrence(least: Any) -> Any:
        others = (N * M + N) * z[p] + least if printed else N * (M - 1) * z[p] + N * least
        return Eq(after[0], (N * M + 1) * z[0] - others)

    return [
        Eq(after[p], low(z[p], z[0])),
        [Implies(p < n, recurrence(z[p + 1])), Implies(Eq(p, n), recurrence(z[1]))],
        xf.each(i, 1, n, Implies(Ne(i, p), Eq(after[i], z[i]))),
    ]


@proof.claim(one_phase, every=["n", "D", *map(str, WINDOWS)])
def phase_for_all(d: int, printed: bool = False) -> xf.Statement:
    """On a star of any size, one phase turns the id of token p into f_p, turns the global id by the
    repaired recurrence, and moves no other row.

    Row i is x[i, 0], …, x[i, d], and has the id z[i]. It holds for any windows that are in order.
    """
    gains = D**d, (M if d > 1 else D) ** n  # SymPy would make (D^d)^n another power of D.
    rest = sum(place_value(D, c) * x[i, c] for c in range(1, d)) + gains[1] * x[i, d]
    f_p = low(z[p], z[0], gains[0])

    largest, smallest = symbols("largest smallest")
    recurrence = xf.theorem(
        given=[
            [Eq(after[0], z[0] + N * (largest - smallest)), Eq(largest, low(z[p], z[0]))],
            [Implies(p < n, Eq(smallest, z[p + 1])), Implies(Eq(p, n), Eq(smallest, z[1]))],
        ],
        shows=after_a_phase()[1],
    )

    def lemmas(run: Any) -> list[Any]:
        first, second, other = run["low"], run["high"], p + 1

        def cancel(stage: Any) -> Any:
            return Eq(stage.result(i, 0), stage.result(i, 1))

        return [
            1 / D > 0,
            xf.each(i, 0, n, Eq(run.input["id"][i], z[i])),
            [Implies(p < n, z[other] < z[0]), Implies(Eq(p, n), z[1] < z[0])],
            [low_to + 2 / D <= high_from, Eq(run.input["id"][0], z[0])],
            [Eq(first.result(p, 0), z[0]), Eq(first.result(p, 1), z[p])],
            Eq(first["id"][p], f_p),
            xf.each(i, 0, n, Implies(Ne(i, p), Eq(first["id"][i], z[i])), lemmas=[cancel(first)]),
            [Eq(first["id"][0], z[0]), Eq(first["id"][p], f_p)],
            Eq(second.result(0, 0), f_p),
            Implies(p < n, Eq(first["id"][other], z[other])),
            Implies(p < n, Eq(second.result(0, 1), z[other])),
            Implies(Eq(p, n), Eq(first["id"][1], z[1])),
            Implies(Eq(p, n), Eq(second.result(0, 1), z[1])),
            xf.each(i, 1, n, Eq(after[i], first["id"][i]), lemmas=[cancel(second)]),
            Eq(after[0], first["id"][0] + gains[1] * (second.result(0, 0) - second.result(0, 1))),
            xf.cite(recurrence, {largest: second.result(0, 0), smallest: second.result(0, 1)}),
            after_a_phase(printed),
        ]

    return xf.theorem(
        given=[
            [n >= 2, D >= 2, Eq(M, gains[0]), Eq(N, gains[1]), p >= 1, p <= n],
            in_order(gains[0], 1 / D),
            xf.each(i, 0, n, Eq(x[i, 0], z[i] - rest)),
        ],
        input=lambda n, x: xf.Range(n + 1).chain(lambda i: [[x[i, c] for c in range(d + 1)]]),
        reads=lambda run: {after: run.output["id"]},
        lemmas=lemmas,
        shows=after_a_phase(printed),
    )


phase_for_all.broken_by(printed=True)
phase_for_all.broken_by(more_gain=1)


def ids_after(id: Any, k: Any, g: Any) -> list[Any]:
    """After k phases."""
    tokens = xf.each(i, 1, n, Implies(i <= k, Eq(id[i], f[i])), Implies(i > k, Eq(id[i], l[i])))
    return [Eq(id[0], g[k]), tokens]


def windows_are_in_order() -> xf.Statement:
    """Before phase p, for the ids of the update rules."""
    delta, g, width = formulas.delta, formulas.g, formulas.WIDTH
    return xf.theorem(
        given=[
            [delta > 0, n >= 2, p >= 1, p <= n, formulas.IN_BUCKETS, formulas.BOUNDS],
            [Eq(f[p], low(z[p], z[0], M)), ids_after(z, p - 1, g)],
        ],
        lemmas=[
            xf.each(k, 1, n, f[1] <= f[k]),
            xf.each(k, p + 1, n, l[p + 1] <= l[k]),
            xf.each(k, 0, n - 1, l[n - k] + delta <= S[0]),
            xf.each(k, 1, n, l[k] + delta <= S[0]),
            xf.each(k, 0, n, S[0] <= S[k]),
            xf.each(k, 1, p - 1, f[p - k] + delta <= S[p - 1]),
            xf.each(k, 1, p - 1, f[k] + delta <= S[p - 1]),
            [S[0] <= f[1], S[0] <= S[p - 1], Implies(p < n, a[p] + width + delta <= l[p + 1])],
            a[p] + width + delta <= S[0],
        ],
        shows=in_order(M, delta, (a[p], a[p] + width, S[p - 1], T[p - 1])),
    )


def a_phase_follows_the_rules() -> xf.Statement:
    g = formulas.g
    rules = [global_ids(g, lambda k: l[k]), xf.each(k, 1, n, Eq(f[k], low(l[k], g[k - 1])))]
    return xf.theorem(
        given=[n >= 2, p >= 1, p <= n, rules, ids_after(z, p - 1, g), after_a_phase()],
        lemmas=[
            [Eq(z[p], l[p]), Eq(after[p], f[p])],
            [Implies(p < n, Eq(z[p + 1], l[p + 1])), Implies(Eq(p, n), Eq(z[1], f[1]))],
            Eq(f[1], low(l[1], N)),
            Implies(p < n, Eq(after[0], g[p])),
            Implies(Eq(p, n), Eq(after[0], g[n])),
            ids_after(after, p, g),
        ],
        shows=ids_after(after, p, g),
    )


def whole_network(n: int, D: int, wrong_gain: tuple[str, int] | None = None) -> xf.Network:
    return compact(n, 1, Fraction(1) / D, wrong_gain=wrong_gain)


def rows(n: int, D: int, P: Any) -> Any:
    grid = Grid(n, 1, Fraction(1) / D)
    return [grid.global_token] + grid.tokens.chain(lambda k: [grid.row(k, [P[k]])])  # noqa: RUF005


def global_id_after_each_phase(run: xf.Run, n: int) -> Any:
    later = xf.Range(1, n + 1).chain(lambda k: [run["high", k]["id"][0]])  # type: ignore[index]
    return {g: [run.input["id"][0]] + later}  # noqa: RUF005


DELTA, WIDTH = 1 / D, (D - 1) / D
UPDATE_RULES = [
    [n >= 2, D >= 2, Eq(N, D**n), xf.each(k, 1, n, P[k] >= 0, P[k] <= WIDTH)],
    [
        Eq(a[1], 0),
        xf.each(k, 2, n, Eq(a[k], D ** (k - 1))),
        xf.each(k, 1, n, Eq(l[k], a[k] + P[k])),
    ],
    global_ids(S, lambda k: a[k] + WIDTH, N, D, N),
    global_ids(T, lambda k: a[k], N, D, N),
    global_ids(rule, lambda k: l[k], N, D, N),
    xf.each(k, 1, n, Eq(f[k], low(l[k], rule[k - 1], D))),
]


def follows_the_rules(run: Any) -> list[Any]:
    """By induction over the phases, the network's ids are those of the update rules."""
    at = {M: D, formulas.g: lambda k: rule[k]}
    sizes = {formulas.delta: DELTA, formulas.d: 1, formulas.U: 1}

    def ends(layer: str, k: Any) -> list[Any]:
        """Of a window. A head's query is the id less an end, which is δ/2 further out."""
        stage = run[layer, k]
        start, end = (stage.before["id"][0] - stage.query(0, head) for head in (0, 1))
        return [start + DELTA / 2, end - DELTA / 2]

    def equal(these: list[Any], those: list[Any]) -> list[Any]:
        return [Eq(one, other) for one, other in zip(these, those, strict=True)]

    before, later = run["low", k].before, run["high", k]
    ids = {z: lambda i: before["id"][i], p: k}
    results = {after: lambda i: later["id"][i]}
    phase = {
        **ids,
        **dict(zip(WINDOWS, [*ends("low", k), *ends("high", k)], strict=True)),
        M: D,
        x: lambda i, c: (1 - c) * before["x"][i] + c * before["flag"][i],
        **results,
    }
    earlier, is_between = run["high", k - 1], [S[k] <= rule[k], rule[k] <= T[k]]
    one_phase = [
        xf.each(i, 0, n, Implies(k > 1, Eq(before["x"][i], earlier["x"][i]))),
        xf.each(i, 0, n, Eq(before["id"][i], before["x"][i] + D**n * before["flag"][i])),
        xf.each(i, 0, n, Implies(k > 1, Eq(before["id"][i], earlier["id"][i]))),
        ids_after(before["id"], k - 1, rule),
        xf.theorem(given=D >= 2, shows=Eq(1, formulas.in_base_D(1, 1))),
        xf.cite(formulas.bounds_for_all, at | sizes),
        is_between,
        xf.cite(windows_are_in_order(), at | ids | {formulas.delta: DELTA}),
        xf.cite(phase_for_all, phase, on=[run["low", k], later]),
        xf.cite(a_phase_follows_the_rules(), at | ids | results),
    ]
    return [
        DELTA > 0,
        xf.each(k, 1, n, equal(ends("low", k), [a[k], a[k] + WIDTH])),
        *(xf.each(k, 0, n - 1, Eq(ends("high", k + 1)[e], x[k])) for e, x in enumerate([S, T])),
        ids_after(run["low", 1].before["id"], 0, rule),
        xf.each(k, 1, n, ids_after(later["id"], k, rule), is_between, lemmas=one_phase),
    ]


@proof.claim(whole_network, every=["n", "D"])
def network_bounds_for_all(swapped: bool = False) -> xf.Statement:
    """For d = 1 and every n and δ = 1/D, the network's own g_k lie between S_k and T_k.

    Token k is P[k], anywhere from 0 to 1 − δ, and starts with the id l[k]. The sequences S, T and
    `rule` follow the update rules: from the two corners of the grid, and from this input.
    """
    least, greatest = (T, S) if swapped else (S, T)
    return xf.theorem(
        given=UPDATE_RULES,
        input=rows,
        reads=global_id_after_each_phase,
        lemmas=lambda run: [*follows_the_rules(run), xf.each(k, 0, n, Eq(g[k], rule[k]))],
        shows=xf.each(k, 0, n, Eq(g[k], rule[k]), least[k] <= g[k], g[k] <= greatest[k]),
    )


network_bounds_for_all.broken_by(swapped=True)
network_bounds_for_all.broken_by(wrong_gain=("high-2", 1))
