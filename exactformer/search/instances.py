"""A search among many quantified facts, such as those of a network's rows.

It takes cases until linear reasoning is satisfied, and then adds what that solution has missed. An
atom's age is the number of instances between it and the goal. The young ones are tried first.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from itertools import chain

from exactformer.certificates.language import Formula, Term, is_integer, substitute
from exactformer.search.cases import Allowance, CaseSearch
from exactformer.search.combination import Fact, contradiction
from exactformer.search.equalities import by_axiom, congruences, forced_equations, signs_of_factors
from exactformer.search.knowledge import RELATIONS, Derivation, Knowledge, Node, Refutation
from exactformer.search.matching import Matcher
from exactformer.search.rewriting import Rewriting
from exactformer.search.steps import Step
from exactformer.search.triggers import axioms_for
from exactformer.symbolic.polynomial import Atom, polynomial

MAX_REACH = 4
BACKGROUND_AGE = 2


def refutation_by_instances(
    facts: Mapping[str, Formula],
    goal: Formula,
    recent: Collection[Formula],
    ranks: Mapping[str, int],
    limit: int,
) -> list[Step] | None:
    """The `goal` is one of the facts, and so are the `recent` lemmas, which likely lead to it."""
    ages = dict.fromkeys(recent, 1) | {goal: 0}
    return CaseSearch(facts, Allowance(limit), Instances(ages, ranks)).refute()


class Instances:
    def __init__(self, ages: Mapping[Formula, int], ranks: Mapping[str, int]) -> None:
        self._given_ages, self._ranks, self.reach = ages, ranks, 0
        self._ages: dict[Node, int] = {}
        self._matchers: dict[Node, Matcher] = {}
        self._found: dict[tuple[Node, Term], Derivation] = {}

    def __call__(self, knowledge: Knowledge) -> Refutation | list[Derivation]:
        ages, focus = self._survey(knowledge)
        self.reach = 0
        if found := list(self._instances(knowledge, ages)) or self._equalities(knowledge, ages):
            return found
        while not (found := self._new(knowledge, self._axioms(knowledge, ages))):
            if self.reach == MAX_REACH:
                return self._last_resort(knowledge, focus)
            self.reach += 1
            if found := list(self._instances(knowledge, ages)):
                break
        return found

    def _survey(self, knowledge: Knowledge) -> tuple[dict[Atom, int], set[Node]]:
        """The age of each atom, and the relations that come from the goal."""
        atoms: dict[Atom, int] = {}
        ages: dict[Node, int] = {}
        for node, _, premises in knowledge.trail:
            if node not in self._ages and node.formula in self._given_ages:
                self._ages[node] = self._given_ages[node.formula]
            inherited = min((ages[x] for x in premises), default=BACKGROUND_AGE)
            age = ages[node] = self._ages.get(node, inherited)
            for atom in node.atoms if age <= MAX_REACH else ():
                atoms[atom] = min(atoms.get(atom, age), age)
        return atoms, {node for node, age in ages.items() if not age}

    def _instances(self, knowledge: Knowledge, ages: Mapping[Atom, int]) -> Iterator[Derivation]:
        young = [atom for atom, age in ages.items() if age <= self.reach and atom.arguments]
        # A fact about the places 2k speaks of the place j, once j = 2·b is known.
        equations = (x.formula for x in knowledge.of_kind("=") if is_integer(x.formula[2]))
        aliases = {
            polynomial(left).term(): right for _, left, right in equations if right[0] in "+*"
        }
        for universal in knowledge.of_kind("all"):
            if universal not in self._matchers:
                self._matchers[universal] = Matcher(universal.formula, self._ranks)
            matcher, (first, last) = self._matchers[universal], universal.formula[2:4]
            places = [] if matcher.heads else [(first, self.reach), (last, self.reach)]
            for atom in (x for x in young if x.term[0] != "sum" and x.head in matcher.heads):
                other = aliases.get(atom.arguments[-1].term())
                matches = matcher(atom) or (matcher(_moved(atom, other)) if other else [])
                for at, gaps, delay in matches:
                    if ages[atom] + delay <= self.reach and not any(map(knowledge.value, gaps)):
                        places.append((at, ages[atom] + delay))
            for at, age in places:
                instance = self._found.get((universal, at))
                is_known = instance and instance.node in knowledge.known
                if not is_known and _is_between(knowledge, first, at, last):
                    instance = instance or _instance(knowledge, universal, at)
                    self._found[universal, at] = instance
                    yield self._aged(instance, age + 1)

    def _equalities(self, knowledge: Knowledge, ages: Mapping[Atom, int]) -> list[Derivation]:
        relations = _tightest(knowledge)
        products = {m: None for x in relations for m in x.difference.terms if len(m) > 1}
        atoms = [(atom,) for atom in sorted(ages, key=ages.__getitem__)]
        if (found := self._new(knowledge, congruences(knowledge, atoms))) or not products:
            return found
        equations = [node for node in relations if node.kind == "="]
        bounds = [node for node in relations if node.kind != "="]
        return (
            self._new(knowledge, forced_equations(knowledge, filter(_is_pinned, bounds)))
            or self._new(knowledge, signs_of_factors(knowledge, bounds))
            or self._new(knowledge, Rewriting(equations).lemmas(knowledge, products))
            or self._new(knowledge, congruences(knowledge, products))
            or self._new(knowledge, congruences(knowledge, atoms, set(chain(*products))))
        )

    def _axioms(self, knowledge: Knowledge, ages: Mapping[Atom, int]) -> Iterator[Derivation]:
        young = [atom for atom, age in ages.items() if age < self.reach]
        for atom in young:
            yield from (by_axiom(knowledge, *x) for x in axioms_for(atom, young, unfold=False))

    def _last_resort(self, knowledge: Knowledge, focus: set[Node]) -> Refutation | list[Derivation]:
        relations = _tightest(knowledge)
        if all(node.difference.degree == 1 for node in relations):
            return []
        bounds = (node for node in relations if node.kind == "<=")
        if found := self._new(knowledge, forced_equations(knowledge, bounds)):
            return found
        facts = [Fact(x.name, x.kind, x.difference, x in focus) for x in relations]
        if (step := contradiction(facts, thorough=False)) is None:
            return []
        used = [name for *_, factors in step["products"] for name in factors]
        used += [name for _, name in step["multiples"]]
        return Refutation([{"name": "_", **step}], frozenset(knowledge.named[x] for x in used))

    def _new(self, knowledge: Knowledge, lemmas: Iterable[Derivation]) -> list[Derivation]:
        """Nothing is taken up for the atoms that these bring in."""
        return [self._aged(x, MAX_REACH + 1) for x in lemmas if x.node not in knowledge.known]

    def _aged(self, lemma: Derivation, age: int) -> Derivation:
        self._ages.setdefault(lemma.node, age)
        return lemma


def _moved(atom: Atom, place: Term) -> Atom:
    return next(iter(polynomial((*atom.term[:-1], place)).atoms), atom)


def _is_pinned(node: Node) -> bool:
    """Whether a bound from the other side meets it, as when an equation is negated twice."""
    return bool(
        node.form and [x.limit for x in node.form.bounds.values()] == [node.bounds[0].limit] * 2
    )


def _is_between(knowledge: Knowledge, *terms: Term) -> bool:
    low, x, high = (knowledge.value(polynomial(term)) for term in terms)
    return bool(low <= x <= high)


def _tightest(knowledge: Knowledge) -> list[Node]:
    """The relations, but for those that a tighter one has replaced."""
    found: dict[Hashable, Node] = {}
    for node in knowledge.of_kind(*RELATIONS):
        held = [(x.side, x.limit, x.strict) for x in node.form.bounds.values()] if node.form else []
        if node.form and all((x.side, x.limit, x.strict) in held for x in node.bounds):
            found.setdefault((node.form, *(x.side for x in node.bounds)), node)
    return list(found.values())


def _instance(knowledge: Knowledge, universal: Node, at: Term) -> Derivation:
    _, variable, first, last, body = universal.formula
    formula = ("if", ("and", ("<=", first, at), ("<=", at, last)), substitute(body, variable, at))
    step = {"rule": "instance", "from": universal.name, "at": at}
    return Derivation(knowledge.node(formula), step, (universal,))
