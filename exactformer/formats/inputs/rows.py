"""Reading one input for a model from JSON, CSV, plain text or .npy."""

import re
from collections.abc import Sequence

from exactformer.engine.inputs import Input, as_input
from exactformer.errors import brief, located
from exactformer.formats.inputs.numerals import number_sheet, numbers_of, require_width
from exactformer.formats.inputs.saved import Text, name_of, read_saved
from exactformer.formats.inputs.sheets import Line, counts_columns
from exactformer.formats.inputs.tokens import Vocabulary
from exactformer.formats.nodes import Node
from exactformer.model.layers import Vector
from exactformer.model.model import Model


def load_input(path: str, model: Model) -> Input:
    """Tokens if the model has an embedding, and otherwise rows of numbers."""
    with located(name_of(path)):
        saved = read_saved(path)
        if isinstance(saved, Text):
            return as_input(model, _from_text(saved.content, model))
        return as_input(model, _from_document(Node(saved.data, "input"), model))


def _from_document(document: Node, model: Model) -> Input:
    if model.embedding:
        vocabulary = Vocabulary(model.embedding)
        return [item.convert(vocabulary.stored) for item in document.items()]
    rows = (row.items(model.width) for row in document.items())
    return [tuple(entry.number() for entry in row) for row in rows]


def _from_text(text: str, model: Model) -> Input:
    if model.embedding:
        return Vocabulary(model.embedding).read(text)
    header, sheet = number_sheet(text, [name.casefold() for name in model.column_names])
    require_width(sheet.lines, model.width, f"the model's width is {model.width}")
    if header is None:
        _refuse_numbered_header(sheet.lines)
        return numbers_of(sheet)
    return _in_models_order(numbers_of(sheet), header, model.column_names)


def _refuse_numbered_header(lines: Sequence[Line]) -> None:
    """A row of data may well be 0, 1. It is suspect if it is longer, or alone in its style."""
    first, *rest = lines
    if not rest or not counts_columns(first):
        return
    if len(first.cells) > 2 or all("." in cell for line in rest for cell in line.cells):
        raise first.error(
            f"{brief(first.cells)} could be a header or a row; "
            "delete it if it is a header, or else write its 0 as 0.0"
        )


def _in_models_order(rows: list[Vector], header: Line, names: Sequence[str]) -> list[Vector]:
    """A header that names coordinates says where each column goes. Any other is only a caption."""
    given = [x if x in names else re.sub(r" \(.*\)$", "", x) for x in header.cells]  # Less a unit.
    wanted = list(names)
    if sorted(given) != sorted(wanted):
        given, wanted = [x.casefold() for x in given], [x.casefold() for x in wanted]
    if not set(given) & set(wanted):
        return rows
    if sorted(given) != sorted(set(wanted)):
        raise header.error(
            f"the header {brief(header.cells)} names only some of the coordinates {brief(names)}"
        )
    columns = [given.index(name) for name in wanted]
    return [tuple(row[column] for column in columns) for row in rows]
