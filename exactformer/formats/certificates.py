"""The file that `check --certificates` writes and `replay` reads. It holds data, and no prose."""

import json
import os
from collections.abc import Sequence

from exactformer.certificates.records import Record
from exactformer.errors import InputError, located
from exactformer.formats.files import read_json, write_atomically

FORMAT = "exactformer-certificates/1"
MAX_NESTING = 800
"""A proof nests a few levels deeper with each case split."""


def save_records(records: Sequence[Record], path: str | os.PathLike[str]) -> None:
    lines = ",\n".join(json.dumps(x, ensure_ascii=False, separators=(",", ":")) for x in records)
    write_atomically(path, f'{{"format": "{FORMAT}", "results": [\n{lines}\n]}}\n')


def load_records(path: str | os.PathLike[str]) -> list[Record]:
    with located(str(path)):
        document = read_json(path, MAX_NESTING)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError(f'its "format" must be "{FORMAT}", as check --certificates writes')
        records = document.get("results")
        if not isinstance(records, list) or not all(isinstance(x, dict) for x in records):
            raise InputError('"results" must be a list of objects')
    return records
