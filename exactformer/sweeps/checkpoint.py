"""A file of the shards that are done. It only grows, a line at a time.

A line is a SHA-256, a space and JSON. The hash covers that JSON and the hash of the line before, so
no line can be changed, dropped or moved by accident. An unfinished last line is ignored.
"""

import hashlib
import json
import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from exactformer.errors import InputError, located

FORMAT = "exactformer-checkpoint/1"
MAX_HEADER_BYTES = 1 << 16
Identity = Mapping[str, str]
"""A digest of each thing that must stay the same, under the words for it. Files hold both."""


def difference(one: Identity, other: Identity) -> str | None:
    return next((name for name in {**one, **other} if one.get(name) != other.get(name)), None)


class Checkpoint:
    """It belongs to one command, and has records of each of that command's sweeps."""

    def __init__(self, path: str | os.PathLike[str], command: Identity) -> None:
        self._path, self._hash = path, b""
        self._identities: dict[str, Identity] = {}
        self._offsets: dict[str, list[int]] = defaultdict(list)
        if Path(path).exists() and not Path(path).is_file():
            raise InputError(f"{path}: a checkpoint must be a plain file")
        try:
            self._file = Path(path).open("a+b")  # noqa: SIM115
        except OSError as error:
            raise InputError(f"{path}: cannot write it: {error.strerror}") from None
        try:
            self._open(command)
        except BaseException:
            self.close()
            raise

    def _open(self, command: Identity) -> None:
        with located(str(self._path)):
            self._lock()
            self._file.seek(0)
            if first := self._file.readline(MAX_HEADER_BYTES):
                saved = self._header(first)
                self._index()
        if not first:
            self._write({"format": FORMAT, "identity": command})
        elif what := difference(saved, command):
            raise self.stale(what)

    def _lock(self) -> None:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError("another check is using this checkpoint") from None
            except OSError:  # Some network file systems have no locks.
                pass

    def _header(self, line: bytes) -> Identity:
        header = self._checked(line)
        if header is None or "format" not in header:
            raise InputError("it is not a checkpoint, or its first line is damaged")
        if header["format"] != FORMAT:
            raise InputError(f'its "format" must be "{FORMAT}"; is it from a later exactformer?')
        return dict(header["identity"])

    def _index(self) -> None:
        offset = self._file.tell()
        for number, line in enumerate(self._file, 2):
            if not line.endswith(b"\n"):
                self._file.truncate(offset)
                return
            if (entry := self._checked(line)) is None:
                raise InputError(f"line {number} is damaged; delete the file to start again")
            if "identity" in entry:
                self._identities[entry["sweep"]] = entry["identity"]
            else:
                self._offsets[entry["sweep"]].append(offset)
            offset += len(line)

    def _checked(self, line: bytes) -> dict[str, Any] | None:
        stated, _, text = line.partition(b" ")
        if stated != self._hash_after(text):
            return None
        self._hash = stated
        return dict(json.loads(text))

    def _hash_after(self, text: bytes) -> bytes:
        return hashlib.sha256(self._hash + text).hexdigest().encode()

    def records(self, sweep: str, identity: Identity, newer: Collection[str]) -> Iterator[Any]:
        """What was saved of the sweep with this name, in order. It may lack the `newer` digests."""
        if sweep not in self._identities:
            self._write({"sweep": sweep, "identity": identity})
            self._identities[sweep] = identity
        saved = dict(self._identities[sweep])
        saved |= {name: identity[name] for name in newer if name not in saved}
        if what := difference(saved, identity):
            raise self.stale(what)
        for offset in self._offsets[sweep]:
            self._file.seek(offset)
            yield json.loads(self._file.readline().partition(b" ")[2])["shard"]

    def save(self, sweep: str, record: Any) -> None:
        self._offsets[sweep].append(self._file.seek(0, os.SEEK_END))
        self._write({"sweep": sweep, "shard": record})

    def _write(self, entry: Mapping[str, Any]) -> None:
        text = json.dumps(entry, separators=(",", ":")).encode() + b"\n"
        self._hash = self._hash_after(text)
        try:
            self._file.write(self._hash + b" " + text)
            self._file.flush()
        except OSError as error:
            raise InputError(f"{self._path}: cannot write it: {error.strerror}") from None

    def close(self) -> None:
        self._file.raw.close()  # All is flushed, but for a line that the disk had no room for.

    def stale(self, what: str) -> InputError:
        return InputError(
            f"{self._path}: this checkpoint is from a check that differs in {what}; "
            "delete it to start again, or name another file"
        )
