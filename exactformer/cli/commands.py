"""What the commands do. Each returns its exit status."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, TypeVar

from exactformer import __version__
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.bits.options import Options
from exactformer.bits.precision import is_about_precision, sweep
from exactformer.bits.results import Precision
from exactformer.bits.scaling import series_of
from exactformer.checking.check import checked, plan_for
from exactformer.checking.result import Result
from exactformer.checking.workers.rebuilding import Origin
from exactformer.checking.workers.schedule import Resources, Spread
from exactformer.claims.proof import Claim, Settings, model_of, settings_of
from exactformer.cli import targets
from exactformer.cli.accepts import accepting
from exactformer.cli.against import Request, prepare
from exactformer.cli.outputs import Outputs
from exactformer.cli.overwriting import apart_from_inputs
from exactformer.cli.progress import working
from exactformer.errors import InputError, located
from exactformer.formats.model_file.writer import save
from exactformer.model.model import Model
from exactformer.opened import listening
from exactformer.report.against import show_lengths
from exactformer.report.as_json import claim_document, dumps, precision_document, series_document
from exactformer.report.terminal import Terminal
from exactformer.report.text import count
from exactformer.sweeps.data_files import DataFiles
from exactformer.verdicts.plan import Progress

SURPRISING, UNSETTLED = 1, 3
T = TypeVar("T")


def list_proofs(names: Sequence[str], as_json: bool, verbose: bool) -> int:
    proofs = [proof for name in names or targets.bundled_names() for proof in targets.find(name)[0]]
    if not (as_json or names or verbose):
        Terminal().overview(proofs)
        return 0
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


def check(
    names: Sequence[str],
    assignments: Sequence[str],
    request: Request,
    outputs: Outputs,
    resources: Resources,
    **options: Any,
) -> int:
    numbers = arithmetic_named(options["arithmetic"])  # Bad input is refused before any work.
    method, sample, seed, budget = (options[x] for x in ("method", "sample", "seed", "budget"))
    outputs.require_apart_from(resources.checkpoint)
    files = DataFiles()
    with listening(files.note) if resources.checkpoint else nullcontext():
        if request.reference is None:
            against, origins = None, _origins(names, request)
            grids = targets.grids(list(origins), assignments)
        else:
            against, origins, grids = prepare(request, names, assignments, options)

    def each(claim: Claim, grid: Sequence[Settings], progress: Progress) -> Iterator[Result]:
        plan = plan_for(claim, method, sample, seed, progress, options["cross_check"])
        for settings in grid:
            result = checked(claim, settings, numbers, spread.plan(plan, claim, settings), budget)
            yield against.explained(result) if against else result

    whole_proofs = [] if outputs.verbose or against else targets.whole_proofs(names)

    def show(terminal: Terminal, claim: Claim, results: Sequence[Result]) -> None:
        if claim.proof in whole_proofs:
            terminal.briefly(results)
        else:
            terminal.heading(claim.proof)
            (show_lengths if against else Terminal.claim)(terminal, results)

    with Spread(resources, origins, files) as spread:
        spread.resume(grids, numbers, sample, seed, budget, against and against.tolerance)
        try:
            by_claim = _work_through(grids, each, show, outputs)
        except KeyboardInterrupt:
            if resources.checkpoint:
                print("exactformer: interrupted; run it again to go on", file=sys.stderr)
            raise
    results = [result for found in by_claim for result in found]
    outputs.write_check(results)
    outputs.write_certificates(dict(zip(grids, by_claim, strict=True)))
    if outputs.json:
        print(dumps({"version": __version__, "claims": list(map(claim_document, results))}))
    else:
        if whole_proofs:
            Terminal().by_proof(results)
        Terminal().summary(results)
    warned = options["strict"] and any(result.warnings for result in results)
    return SURPRISING if warned else _status(results)


def precision(
    names: Sequence[str],
    assignments: Sequence[str],
    request: Request,
    outputs: Outputs,
    resources: Resources,
    **options: Any,
) -> int:
    settings = Options(**options)
    if request.reference is None:
        origins = _origins(names, request, wanted=is_about_precision)
        grids = targets.grids(list(origins), assignments)
    else:
        _, origins, grids = prepare(request, names, assignments, options)
    if outputs.plot and (len(grids) > 1 or not _one_varies(*grids.values())):
        raise InputError("--plot draws one claim against one parameter, as in --set n=2..64")
    with Spread(resources, origins) as spread:
        by_claim = _work_through(
            grids,
            lambda claim, grid, progress: sweep(claim, grid, settings, progress, spread),
            _show_precision,
            outputs,
        )
    outputs.write_precision(by_claim)
    reports = [report for found in by_claim for report in found]
    if outputs.json:
        scaling = [series_document(series) for found in by_claim for series in series_of(found)]
        print(dumps({"claims": list(map(precision_document, reports)), "scaling": scaling}))
    return _status(reports)


def _origins(names: Sequence[str], request: Request, **which: Any) -> dict[Claim, Origin]:
    if request.accepts is not None:
        return accepting(names, request.accepts)
    return targets.origins_of(names, **which)


def _show_precision(terminal: Terminal, claim: Claim, reports: Sequence[Precision]) -> None:
    terminal.heading(claim.proof)
    terminal.precision(reports)


def _one_varies(grid: Sequence[Settings]) -> bool:
    return sum(len({settings[name] for settings in grid}) > 1 for name in grid[0]) == 1


def _work_through(
    grids: Mapping[Claim, Sequence[Settings]],
    compute: Callable[[Claim, Sequence[Settings], Progress], Iterator[T]],
    show: Callable[[Terminal, Claim, Sequence[T]], None],
    outputs: Outputs,
) -> list[list[T]]:
    """Each claim over its grid, under a progress bar. A claim is shown as soon as it is done."""
    terminal, by_claim = Terminal(), []
    for claim, grid in grids.items():
        by_claim.append(_with_progress(claim.id, len(grid), partial(compute, claim, grid)))
        if not outputs.json:
            # The files are still wanted if the reader of a pipe has gone.
            with suppress(BrokenPipeError) if outputs.paths else nullcontext():
                show(terminal, claim, by_claim[-1])
    return by_claim


def _with_progress(name: str, steps: int, compute: Callable[[Progress], Iterator[T]]) -> list[T]:
    found: list[T] = []
    with working(name) as advance:
        for item in compute(lambda done, total: advance(len(found) + done / total, steps)):
            found.append(item)
    return found


def _status(results: Sequence[Result | Precision]) -> int:
    if any(result.surprising for result in results):
        return SURPRISING
    return UNSETTLED if any(result.unsettled for result in results) else 0


def export(target: str, assignments: Sequence[str], output: str) -> int:
    with apart_from_inputs(output):
        model = _exported(target, assignments)
    save(model, output)
    Terminal().line(f"Wrote {output}: {count(model.depth, 'layer')} of width {model.width}.")
    return 0


def _exported(target: str, assignments: Sequence[str]) -> Model:
    proofs, name = targets.find(target)
    if len(proofs) > 1:
        raise InputError(f"{target}: it has {len(proofs)} proofs, and export needs just one")
    choices = targets.choices_of(assignments, proofs)
    if any(len(values) > 1 for values in choices.values()):
        raise InputError("export writes one model, so each --set takes one value")
    with located(proofs[0].name):
        return model_of(proofs[0], name, {name: value for name, (value,) in choices.items()})
