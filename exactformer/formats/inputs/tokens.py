"""Finding a file's tokens in a vocabulary, in which "1", 1 and true are three different tokens."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any
from unicodedata import normalize

from exactformer.errors import InputError, brief, located
from exactformer.formats.files import stored_token
from exactformer.formats.inputs.sheets import Line, split, without_index
from exactformer.model.model import Embedding, Token, as_token
from exactformer.values import copied

_HEADERS = ("token", "tokens", "input")
Words = tuple[str, ...]


class Vocabulary:
    """An embedding's tokens by how they are written as text: a word for each part."""

    def __init__(self, embedding: Embedding) -> None:
        self._embedding = embedding
        self._whole = _by_words(embedding.tokens)
        self._fields = {
            kind: [_by_words(table) for table in tables] for kind, tables in embedding.kinds.items()
        }

    def stored(self, value: Any) -> Token:
        """A token from JSON or an array, which must have the vocabulary's own types."""
        token = stored_token(value)
        if self._has(token):
            return token
        alike = self._written_as(_words(token))
        if alike and copied(alike[0], str) == token:  # A result's JSON has a fraction as a string.
            return alike[0]
        if not alike:
            self._embedding.vector(token)  # This raises, unless it takes true for 1.
        hint = f"which has {_shown(alike[0])}" if alike else "where true is not 1, nor false 0"
        raise InputError(f"the token {_shown(token)} is not in the vocabulary, {hint}")

    def read(self, text: str) -> list[Token]:
        """Tokens that stand all on one line, or each on a line of its own."""
        sheet = split(text)
        self._require_plain(text, sheet.delimiter)
        lines = self._below_header(sheet.lines)
        if len(lines) > 1:
            return [self._only(line, line.cells) for line in lines]
        (line,) = lines
        if len(line.cells) > 1 and self._written_as(line.cells):
            if all(self._written_as([cell]) for cell in line.cells):
                raise line.error(f"{brief(line.cells)} could be one token or several; use JSON")
            return [self._only(line, line.cells)]
        return [self._only(line, [cell]) for cell in line.cells]

    def _has(self, token: Token) -> bool:
        fields = self._fields.get(self._embedding.kind_of(token) or "")
        if fields and isinstance(token, tuple):
            return len(fields) == len(token) - 1 and all(map(_lists, fields, token[1:]))
        return _lists(self._whole, token)

    def _require_plain(self, text: str, delimiter: str) -> None:
        """A token that holds the delimiter or a quote, or is blank, would be cut up or dropped."""
        for token in self._embedding.tokens:
            if not isinstance(token, str) or token not in text.strip("\n"):
                continue
            if delimiter in token or '"' in token or (token and not token.strip()):
                line = text.count("\n", 0, text.index(token)) + 1
                raise InputError(f"line {line}: {_shown(token)} could be a token or not; use JSON")

    def _below_header(self, lines: Sequence[Line]) -> Sequence[Line]:
        # Any other unknown word is more likely a mistyped token than a header.
        if self._written_as(lines[0].cells) or self._written_as(lines[0].cells[:1]):
            return lines
        if indexed := without_index(lines):
            return indexed[1:]
        is_header = " ".join(lines[0].cells).casefold() in _HEADERS
        return lines[1:] if is_header and lines[1:] else lines

    def _only(self, line: Line, cells: Sequence[str]) -> Token:
        found = self._written_as(cells)
        if len(found) > 1:
            options = " or ".join(map(_shown, found[:2]))
            raise line.error(f"{brief(' '.join(cells))} could be the token {options}; use JSON")
        if found:
            return found[0]
        if len(cells) > 1 and all(self._written_as([cell]) for cell in cells):
            raise line.error(
                f"{brief(cells)} could be a part of the input, or one of several inputs; "
                "put the tokens all on one line, or each on its own"
            )
        with located(f"line {line.number}"):
            token = tuple(cells) if len(cells) > 1 else cells[0]
            self._embedding.vector(token)  # This raises, with examples of the vocabulary.
        return token

    def _written_as(self, cells: Sequence[str]) -> list[Token]:
        return self._with_words(cells) or self._with_words(list(map(_float_word, cells)))

    def _with_words(self, cells: Sequence[str]) -> list[Token]:
        words = tuple(map(_word, cells))
        found = [*self._whole.get(words, ())]
        fields = self._fields.get(words[0], ()) if words else ()
        if fields and len(fields) == len(words) - 1:
            parts = [field.get((word,), ()) for field, word in zip(fields, words[1:], strict=True)]
            found += product(words[:1], *parts)
        return found


def _by_words(tokens: Iterable[Token]) -> Mapping[Words, list[Token]]:
    table = defaultdict(list)
    for token in tokens:
        table[_words(token)].append(token)
    return table


def _lists(table: Mapping[Words, list[Token]], token: Token) -> bool:
    """Python's own == takes True for 1, but their reprs differ."""
    return repr(token) in map(repr, table.get(_words(token), ()))


def _words(token: Token) -> Words:
    if isinstance(token, tuple):
        return tuple(word for part in token for word in _words(part))
    return (_word(str(token)),)


def _word(text: str) -> str:
    """Spellings that a file does not keep apart are one word."""
    text = normalize("NFC", text).strip().replace("−", "-")
    return text.lower() if text.lower() in ("true", "false") else text


def _float_word(cell: str) -> str:
    """A decimal as the word of the token that is its float."""
    is_decimal = re.fullmatch(r"-?[0-9]{0,20}\.[0-9]+(e-?[0-9]{1,2})?|-?[0-9]e-[0-9]+", _word(cell))
    return str(as_token(float(_word(cell)))) if is_decimal else cell


def _shown(token: Token) -> str:
    return json.dumps(token, ensure_ascii=False, default=float)[:60]
