"""What the commands do. Each returns its exit status."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.budget import Budget, spending
from exactformer.claims.check import check as check_claim
from exactformer.claims.proof import Claim, Settings, model_of, settings_of
from exactformer.claims.results import Result
from exactformer.cli import targets
from exactformer.cli.progress import working
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from exactformer.errors import InputError, located
from exactformer.formats.reader import load, load_input
from exactformer.formats.writer import save
from exactformer.report.as_json import claim_document, dumps
from exactformer.report.passes import UNDECIDED, describe_pass
from exactformer.report.terminal import Terminal
from exactformer.report.text import count

SURPRISING, UNSETTLED = 1, 3


def list_proofs(names: Sequence[str], as_json: bool) -> int:
    proofs = [proof for name in names or targets.bundled_names() for proof in targets.find(name)[0]]
    if not as_json:
        for proof in proofs:
            Terminal().catalogue(proof)
        return 0
    documents = [
        {
            "name": proof.name,
            "title": proof.title,
            "parameters": {
                name: {"default": each.default, "allowed": each.allowed}
                for name, each in proof.parameters.items()
            },
            "claims": [
                {"id": claim.id, "title": claim.title, "parameters": settings_of(claim, {})}
                for claim in proof
            ],
        }
        for proof in proofs
    ]
    print(dumps({"proofs": documents}))
    return 0


def check(names: Sequence[str], assignments: Sequence[str], as_json: bool, **options: Any) -> int:
    arithmetic_named(options["arithmetic"])  # Bad input is refused before any work is done.
    claims = targets.claims_of(names)
    choices = targets.choices_of(assignments, [claim.proof for claim in claims])
    grids = {claim: targets.grid(claim, choices) for claim in claims}
    terminal, results = Terminal(), []
    for proof, its_claims in groupby(claims, lambda claim: claim.proof):
        for index, claim in enumerate(its_claims):
            found = _check_grid(claim, grids[claim], options)
            results += found
            if not as_json:
                if index == 0:
                    terminal.proof(proof)
                terminal.claim(found)
    if as_json:
        print(dumps({"claims": list(map(claim_document, results))}))
    else:
        terminal.summary(results)
    if any(result.surprising for result in results):
        return SURPRISING
    return UNSETTLED if any(result.unsettled for result in results) else 0


def _check_grid(claim: Claim, grid: Sequence[Settings], options: dict[str, Any]) -> list[Result]:
    results: list[Result] = []
    with working(claim.id) as advance:

        def progress(done: int, total: int) -> None:
            advance(len(results) + done / total, len(grid))

        for settings in grid:
            results.append(check_claim(claim, settings, progress=progress, **options))
    return results


def run(
    model_file: str,
    input_file: str,
    arithmetic: str,
    with_trace: bool,
    as_json: bool,
    budget: Budget,
) -> int:
    numbers, model = arithmetic_named(arithmetic), load(model_file)
    batch = embed(model, [load_input(input_file, model)])
    with located(model_file), spending(budget):
        document = describe_pass(forward(model, batch, numbers), with_trace=with_trace)
        if as_json:
            print(dumps(document))
        else:
            Terminal().forward_pass(model, document)
    return UNSETTLED if any(label is UNDECIDED for label in document.get("decoded", ())) else 0


def export(target: str, assignments: Sequence[str], output: str) -> int:
    proofs, name = targets.find(target)
    if len(proofs) > 1:
        raise InputError(f"{target}: it has {len(proofs)} proofs, and export needs just one")
    choices = targets.choices_of(assignments, proofs)
    if any(len(values) > 1 for values in choices.values()):
        raise InputError("export writes one model, so each --set takes one value")
    with located(proofs[0].name):
        model = model_of(proofs[0], name, {name: value for name, (value,) in choices.items()})
    save(model, output)
    Terminal().line(f"Wrote {output}: {count(model.depth, 'layer')} of width {model.width}.")
    return 0
