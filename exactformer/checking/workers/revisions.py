"""What stands for the code of a claim in a checkpoint.

A user's files stand for themselves. A bundled claim is known by its id, its weights and a revision,
so that its source can be improved. In `revisions.json`, "files" has the digests that each proof's
files had when checkpoints first held them, which are now just that proof's name. "revisions" has a
number for each claim whose statement has changed since.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from exactformer.sources import digest_of, files_behind, is_library


def code_digest(claim_id: str, scripts: Sequence[Path]) -> str:
    bundled = [place for place in scripts if place.is_dir() and is_library(place)]
    bundled = [place for place in bundled if place.name in _table()["files"]]
    names = [bytes.fromhex(x) for place in bundled for x in _table()["files"][place.name]]
    if bundled and (revision := _table()["revisions"].get(claim_id)):
        names.append(f"revision {revision}".encode())
    return digest_of(files_behind(place for place in scripts if place not in bundled), names)


@cache
def _table() -> Any:
    return json.loads(Path(__file__).with_suffix(".json").read_bytes())
