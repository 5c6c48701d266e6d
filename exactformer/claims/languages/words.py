"""Words over a model's tokens, and how they are printed."""

from collections.abc import Iterable, Sequence
from itertools import groupby, product
from math import prod

from exactformer.errors import InputError, brief
from exactformer.model.model import Model, Token

MAX_ALPHABET = 100_000


class Word(tuple[Token, ...]):
    """An input without its BOS. It prints by runs, as in `a b^31`."""

    __slots__ = ()

    @staticmethod
    def of_runs(runs: Iterable[tuple[Token, int]]) -> "Word":
        return Word(token for token, count in runs for _ in range(count))

    @property
    def runs(self) -> list[tuple[Token, int]]:
        return [(token, len(list(copies))) for token, copies in groupby(self)]

    def __repr__(self) -> str:
        parts = (
            f"{token}^{count}" if count > 2 else " ".join([str(token)] * count)
            for token, count in self.runs
        )
        return " ".join(parts) if self else "the empty word"


def alphabet_of(model: Model) -> tuple[Token, ...]:
    """The embedding's tokens, without the BOS."""
    if model.embedding is None:
        raise InputError("every_length is about words, but the model has no embedding of tokens")
    tokens, kinds = list(model.embedding.tokens), model.embedding.kinds
    if len(tokens) + sum(prod(map(len, tables)) for tables in kinds.values()) > MAX_ALPHABET:
        raise InputError(f"every_length takes a model with at most {MAX_ALPHABET:,} tokens")
    tokens += [(kind, *parts) for kind, tables in kinds.items() for parts in product(*tables)]
    if not (alphabet := tuple(token for token in tokens if token != model.bos)):
        raise InputError("the model has no token but its BOS")
    return alphabet


def require_tokens(names: Iterable[str], alphabet: Sequence[Token]) -> None:
    """A reference names a token by how it prints, so each name must fit exactly one."""
    printed = list(map(str, alphabet))
    for name in names:
        if (count := printed.count(name)) != 1:
            raise InputError(
                f"the reference names {brief(name)}, but {count or 'none'} of the tokens "
                f"{brief(list(alphabet))} print as that"
            )
