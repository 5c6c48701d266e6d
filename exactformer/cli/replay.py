"""The replay command."""

from collections.abc import Sequence
from functools import cache

from exactformer.budget import Budget, spending
from exactformer.checking.replay import replay
from exactformer.claims.proof import Claim
from exactformer.cli import targets
from exactformer.cli.accepts import accepting
from exactformer.cli.against import Request, load_against
from exactformer.cli.commands import SURPRISING, UNSETTLED
from exactformer.cli.progress import working
from exactformer.errors import InputError
from exactformer.formats.certificates import load_records
from exactformer.report import replays
from exactformer.report.as_json import dumps
from exactformer.report.terminal import Terminal


def replay_file(
    path: str, sources: Sequence[str], request: Request, as_json: bool, budget: Budget
) -> int:
    records = load_records(path)
    if not records:
        raise InputError(f"{path}: it holds no proof and no counterexample")
    offered = {claim.id: claim for claim in _claims(sources, request)}

    @cache
    def bundled(proof: str) -> dict[str, Claim]:
        claims = targets.claims_of([proof]) if proof in targets.bundled_names() else []
        return {claim.id: claim for claim in claims}

    def find(id: str) -> Claim | None:
        return offered.get(id) or bundled(id.partition("/")[0]).get(id)

    results = []
    with working(path) as advance, spending(budget):
        for record in records:
            results.append(replay(record, find))
            advance(len(results), len(records))
    if as_json:
        print(dumps({"results": list(map(replays.document, results))}))
    else:
        replays.show(Terminal(), results)
    verdicts = {result.verdict for result in results}
    return SURPRISING if "rejected" in verdicts else UNSETTLED if "undecided" in verdicts else 0


def _claims(sources: Sequence[str], request: Request) -> list[Claim]:
    """Those of some scripts, or that of one model file."""
    if request.accepts is not None:
        return list(accepting(sources, request.accepts))
    if request.reference is None:
        return targets.claims_of(sources) if sources else []
    if len(sources) != 1:
        raise InputError("with --against, name one model file after the file to be replayed")
    return [load_against(sources[0], request.reference, request.tolerance).claim]
