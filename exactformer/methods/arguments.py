"""A theorem's lemmas, as the search takes them. They are not trusted."""

from collections.abc import Iterator, Sequence
from typing import Any

from exactformer.certificates.language import TRUE, Formula, Term, is_integer
from exactformer.claims.theorems import Cited, Theorem, cited
from exactformer.errors import InputError, brief, located, unknown
from exactformer.search.argument import Argument, Citation, Guided, Lemma, replaced
from exactformer.symbolic.scope import Scope, opened
from exactformer.verdicts.row_run import RowNetwork


def lemmas_of(theorem: Theorem, network: RowNetwork | None = None) -> tuple[Lemma, ...]:
    from exactformer.search.hints import RunTerms

    with located("lemmas"), opened(Scope()):
        if not callable(theorem.lemmas):
            return _lemmas(theorem.lemmas)
        assert network is not None
        return _lemmas(theorem.lemmas(RunTerms(network.reading)))


def argument_on_rows(network: RowNetwork, given: Formula) -> Argument:
    theorem, run = network.theorem, ("and", *network.definitions[1:], *network.facts[1:])
    shows = theorem.shows if network.untied == TRUE else ("and", theorem.shows, network.untied)
    return Argument(given, lemmas_of(theorem, network), shows, run)


def _lemmas(lemmas: Sequence[Any]) -> tuple[Lemma, ...]:
    from exactformer.symbolic.translate import Each, formula_of

    if not isinstance(lemmas, list | tuple):
        raise InputError(f"expected a list, not {brief(lemmas)}")
    found: list[Lemma] = []
    for lemma in map(cited, lemmas):
        if isinstance(lemma, Cited):
            found.append(_citation(lemma))
        elif isinstance(lemma, Each) and (inner := list(_own_lemmas(lemma))):
            found.append(Guided(formula_of(lemma), _lemmas(inner)))
        else:
            found.append(formula_of(lemma))
    return tuple(found)


def _own_lemmas(each: Any) -> Iterator[Any]:
    """With those of an `each` that is all that it says."""
    yield from each.lemmas
    if len(each.formulas) == 1 and hasattr(each.formulas[0], "lemmas"):
        yield from _own_lemmas(each.formulas[0])


def _citation(lemma: Cited) -> Citation:
    theorem = lemma.theorem
    values = list(_values(lemma))
    if not lemma.on:
        return Citation(Argument(theorem.given, lemmas_of(theorem), theorem.shows), tuple(values))
    network = RowNetwork(theorem)
    values += _sequences(network, lemma.on)
    return Citation(argument_on_rows(network, theorem.given), tuple(values))


def _values(lemma: Cited) -> Iterator[tuple[Term, Term]]:
    from exactformer.symbolic.translate import Held, term_of, variable_of

    variables = lemma.theorem.variables
    for symbol, value in lemma.values.items():
        if (name := variable_of(symbol)[1]) not in variables:
            raise unknown("symbol of the cited theorem", name, variables)
        sort, size = variables[name]
        holes = [("int", f"index{i}_") for i in range(size)]
        if bool(size) != (callable(value) and not hasattr(value, "free_symbols")):
            raise InputError(f"{name} needs {'a function of its indices' if size else 'a term'}")
        term = term_of(value(*map(Held.of, holes)) if size else value)
        if sort == "int" and not is_integer(term):
            raise InputError(f"{name} is an integer, and {brief(value)} may not be")
        yield (sort, name, *holes), term


def _sequences(network: RowNetwork, stages: Sequence[Any]) -> Iterator[tuple[Term, Term]]:
    """The cited network's sequences, each with the one that has its part in the citing run."""
    its, mine = network.reading.translation, stages[0].reading.translation
    if len(stages) != len(its.stages) or its.model.width != mine.model.width:
        raise InputError(f"on needs {len(its.stages)} stages of width {its.model.width}")
    row = (mine.rows.variable, its.rows.variable)
    for entry, term in zip(its.input, stages[0].stage.before, strict=True):
        if entry[0] != "real" or its.model.embedding:
            raise InputError("a cited network takes rows of numbers, and has no positions")
        yield entry, replaced(term, (*stages[0].turn, row))
    for theirs, view in zip(its.stages.values(), stages, strict=True):
        if len(theirs.entries) != len(view.stage.entries):
            raise InputError("a stage under on differs from the cited layer in its heads or units")
        for entry, own in zip(theirs.entries, view.stage.entries, strict=True):
            yield entry, replaced(own, (*view.turn, row))
