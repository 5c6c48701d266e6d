"""What linear reasoning misses, since it takes each monomial for an unknown of its own."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cache, lru_cache

from exactformer.certificates.axioms import axiom
from exactformer.certificates.language import Term, negate
from exactformer.search.knowledge import Derivation, Knowledge, Node
from exactformer.search.steps import SUPPOSED, Step, lemma, restated
from exactformer.symbolic.polynomial import Atom, Monomial, Polynomial, polynomial

INTEGER_HOLE, HOLE = ("int", "place_"), ("real", "argument_")


def by_axiom(knowledge: Knowledge, name: str, *terms: Term) -> Derivation:
    step = {"rule": "axiom", "axiom": name, "terms": terms}
    return Derivation(knowledge.node(axiom(name, terms)), step)


def congruences(
    knowledge: Knowledge, monomials: Iterable[Monomial], factors: Collection[Atom] = ()
) -> Iterator[Derivation]:
    """Where the solution has the same functions at the same places, and yet two values.

    The `factors` of products need equations even if their values agree, where those must hold.
    """

    places: dict[Hashable, int] = {}

    @cache
    def place(atom: Atom) -> int:
        if atom.term[0] == "sum" or not atom.arguments:
            return places.setdefault(atom, len(places))
        values = ((factor, str(knowledge.value(p))) for factor, p in _arguments(atom))
        return places.setdefault((atom.head, *values), len(places))

    first: dict[Hashable, Monomial] = {}
    unknown = knowledge.simplex.unknown
    for monomial in monomials:
        other = first.setdefault(tuple(sorted(map(place, monomial))), monomial)
        if other is monomial:
            continue
        differ = unknown(monomial).value != unknown(other).value
        if differ or monomial[0] in factors or other[0] in factors:
            for x, y in zip(sorted(other, key=place), sorted(monomial, key=place), strict=True):
                found = [by_axiom(knowledge, *each) for each in _equal_terms(x, y) if x != y]
                new = [each for each in found if each.node not in knowledge.known]
                if differ or all(knowledge.rules_out(negate(z.node.formula[1])) for z in new):
                    yield from new


@lru_cache(maxsize=1 << 12)
def _arguments(atom: Atom) -> list[tuple[Term, Polynomial]]:
    """Each as a factor times a place: 2πk/n is π/n times 2k, which linear reasoning can follow."""
    found = []
    for p in atom.arguments:
        reals = {tuple(x for x in monomial if not x.is_integer) for monomial in p.terms}
        factor = reals.pop() if len(reals) == 1 and p.degree > 1 else ()
        for each in factor:
            p = p.divide(each, Polynomial({}))[0]
        found.append((Polynomial.product(factor).term(), p))
    return found


def _equal_terms(one: Atom, other: Atom) -> Iterator[tuple[str, Term, Term, Term, Term]]:
    """From one to the other, an argument at a time."""
    term = list(one.term)
    start = len(term) - len(one.arguments)
    pairs = zip(_arguments(one), _arguments(other), strict=True)
    for index, ((factor, x), (_, y)) in enumerate(pairs, start):
        if x.terms != y.terms:
            hole = INTEGER_HOLE if index > 1 else HOLE
            term[index] = ("*", factor, hole)
            yield "equal_terms", tuple(term), hole, x.term(), y.term()
            term[index] = other.term[index]


def forced_equations(knowledge: Knowledge, inequalities: Iterable[Node]) -> Iterator[Derivation]:
    """For those that cannot be strict."""
    stated = {node.form for node in knowledge.of_kind("=")}
    for node in inequalities:
        if node.form in stated or knowledge.value(node.difference):
            continue
        stated.add(node.form)
        equation = ("=", *node.formula[1:])
        cases = list(map(knowledge.node, negate(equation)[1:]))
        if (above := knowledge.trial(cases[0])) and (below := knowledge.trial(cases[1])):
            refuted = zip(cases, (above, below), strict=True)
            proofs = [[restated("apart", case.name), *x.steps] for case, x in refuted]
            proof = [{"name": "apart", "rule": "cases", "from": SUPPOSED, "proofs": proofs}]
            premises = (above.needs - {cases[0]}) | (below.needs - {cases[1]})
            yield Derivation(knowledge.node(equation), lemma(equation, proof), tuple(premises))


def signs_of_factors(knowledge: Knowledge, relations: Iterable[Node]) -> Iterator[Derivation]:
    """Where 0 ≤ f·g is known, and the solution has f and g of opposite signs. So too for <."""
    for node in relations:
        for f, g in _factorisations(node.difference.term()):
            x, y = knowledge.value(f), knowledge.value(g)
            if x * y < 0 or (x * y == 0 and node.kind == "<"):
                f, g = (f, g.scaled(-1)) if x > 0 or y < 0 else (f.scaled(-1), g)
                yield _not_both(knowledge, node, f, g)


def _not_both(knowledge: Knowledge, node: Node, f: Polynomial, g: Polynomial) -> Derivation:
    """The relation's difference is −f·g."""
    sign = "<=" if node.kind == "<" else "<"
    formula = negate(("and", (sign, "0", f.term()), (sign, "0", g.term())))
    products = [["1", "1", ["f", "g"]], ["1", "1", [node.name]]]
    proof: list[Step] = [
        {"name": "f", "rule": "part", "from": SUPPOSED, "index": 0},
        {"name": "g", "rule": "part", "from": SUPPOSED, "index": 1},
        {"name": "_", "rule": "combination", "products": products, "multiples": []},
    ]
    return Derivation(knowledge.node(formula), lemma(formula, proof), (node,))


@lru_cache(maxsize=1 << 12)
def _factorisations(term: Term) -> list[tuple[Polynomial, Polynomial]]:
    if (p := polynomial(term)).degree < 2:
        return []
    number, (first, *others) = p.factors()
    rest = polynomial(("*", str(number), *(x.term() for x in others)))
    return [(first, rest)] if others else []
