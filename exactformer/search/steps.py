"""Steps of a proof, as the search writes them."""

from typing import Any, TypeAlias

from exactformer.certificates.language import Formula

Step: TypeAlias = dict[str, Any]
SUPPOSED = "supposed"
"""In the proof of a lemma that has no name yet: the negation of its formula."""


def lemma(formula: Formula, proof: list[Step]) -> Step:
    return {"rule": "lemma", "formula": formula, "proof": proof}


def named(step: Step, name: str) -> Step:
    if step["rule"] == "lemma":
        proof = [x | {"from": name} if x.get("from") == SUPPOSED else x for x in step["proof"]]
        step = step | {"proof": proof}
    return {"name": name, **step}


def restated(fact: str, name: str) -> Step:
    """A fact that is no choice, under another name."""
    return {"name": name, "rule": "cases", "from": fact, "proofs": [None]}
