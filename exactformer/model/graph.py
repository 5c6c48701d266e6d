"""An imported network: for each length, a straight-line program from the tokens to the logits."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from exactformer.errors import InputError, located
from exactformer.model.tensor_programs import Program, Tensor

MAX_LENGTH = 1024
MAX_VOCABULARY = 1 << 16


class Programs:
    """They are checked as they are made, so that running one meets no surprise of shape or size."""

    def __init__(
        self, vocabulary: int, tensors: Sequence[Tensor], by_length: Mapping[int, Program]
    ) -> None:
        self.vocabulary, self.tensors, self.by_length = vocabulary, tensors, by_length
        if not 1 <= vocabulary <= MAX_VOCABULARY or not by_length:
            raise InputError(f"a graph has a program, and from 1 to {MAX_VOCABULARY:,} tokens")
        for length, program in by_length.items():
            with located(f"the program for length {length}"):
                logits = program.types[-1]
                if logits.is_integer or logits.shape not in [(length, vocabulary), (1, vocabulary)]:
                    raise InputError(
                        f"its last step must give {vocabulary} real logits for each row, or for "
                        f"the last, but has the shape {list(logits.shape)}"
                    )

    def at(self, length: int) -> Program:
        if length not in self.by_length:
            shortest, longest = min(self.by_length), max(self.by_length)
            some = "some " if len(self.by_length) <= longest - shortest else ""
            raise InputError(
                f"the input has {length} rows, but the model was imported for {some}lengths "
                f"from {shortest} to {longest}"
            )
        return self.by_length[length]

    @cached_property
    def digest(self) -> str:
        """Of all that a run depends on, which names and places are not."""
        found = hashlib.sha256(f"graph {self.vocabulary}".encode())
        for values in (tensor.values for tensor in self.tensors):
            found.update(f"{values.dtype.kind} {list(values.shape)}".encode())
            found.update(values.astype("<f8").tobytes())
        for length, program in sorted(self.by_length.items()):
            steps = [(x.operation, x.operands, x.arguments) for x in program.steps]
            found.update(repr((length, steps)).encode())
        return found.hexdigest()


@dataclass(frozen=True, eq=False)
class Graph:
    """The one layer of an imported model. A row comes in as its token, and leaves as its logits."""

    name: str
    programs: Programs
    steps: int | None = None
    """To follow decoding: each of the last so many rows is run as if the input ended with it."""

    @property
    def swept(self) -> tuple[()]:
        return ()

    @property
    def computed(self) -> list[str]:
        return list(dict.fromkeys(x.origin for x in self.programs.tensors if x.computed))

    def width_after(self, width: int) -> int:
        return self.programs.vocabulary

    def rows(self, length: int) -> range:
        """Those that have logits."""
        return range(length - (self.steps or self.programs.at(length).types[-1].shape[0]), length)
