"""An input of unknown length, and a lemma about its run, as a reader sees them."""

import re
from collections.abc import Collection
from typing import Any

from exactformer.certificates.language import Formula, Term, substitute
from exactformer.certificates.text import formula_text, term_text
from exactformer.model.repeats import Listing, Repeat
from exactformer.symbolic.ranges import binder_of
from exactformer.symbolic.rows.layers import Translation
from exactformer.symbolic.scope import Scope
from exactformer.symbolic.unknowns import term_for


def readable(term: Any, scope: Scope) -> Any:
    """With each defined name in words, and the number in a sum last. It is only for printing."""
    if not isinstance(term, tuple):
        return term
    if term[0] in ("real", "int") and term[1] in scope.meanings:
        entry, words, parts = scope.meanings[term[1]]
        for variable, at in zip(entry[2:], term[2:], strict=True):
            parts = substitute(parts, variable, at)
        return ("real", words.format(*(_text(readable(x, scope)) for x in parts[1:])))
    inner = [readable(x, scope) for x in term[1:]]
    return (term[0], *(sorted(inner, key=_is_number) if term[0] == "+" else inner))


def input_text(input: Listing, scope: Scope, taken: Collection[str]) -> list[str]:
    """Its index gets a name that is not `taken`."""
    letter = next((x for x in "kijmr" if x not in taken), "index_")

    def item(x: Any, index: Term = "") -> str:
        if isinstance(x, list | tuple):
            return f"({', '.join(item(each, index) for each in x)})"
        if isinstance(x, str):
            return repr(x)
        term = substitute(term_for(x), index, ("int", letter)) if index else term_for(x)
        return term_text(readable(term, scope))

    def part(x: Any) -> str:
        if not isinstance(x, Repeat):
            return item(x)
        k, *ends = binder_of(x.index)
        first, last = (term_text(readable(end, scope)) for end in ends)
        return (
            f"[{', '.join(item(each, k) for each in x.items)} for {letter} from {first} to {last}]"
        )

    return list(map(part, input.parts))


def lemma_text(formula: Formula, found: Translation) -> str:
    """With "find.taken" for the sequence that the layer "find" brought in as taken7_."""
    layers = {x[1]: f"{name}." for name, stage in found.stages.items() for x in stage.entries}
    text = formula_text(readable(formula, found.rows.scope))
    text = re.sub(r"\b([a-z]+)[0-9]+_(?=\[| |$)", lambda x: layers.get(x[0], "") + x[1], text)
    return re.sub(r"(?<=\w)_[0-9a-f]{8}\b", "", text)


def _text(node: Any) -> str:
    return formula_text(node) if node[0] in ("<", "<=", "=", "or") else term_text(node)


def _is_number(term: Term) -> bool:
    return isinstance(term, str)
