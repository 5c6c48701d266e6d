"""Tables as LaTeX, in which users' text stays text."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

from exactformer.errors import printable
from exactformer.report.tables import Table


def as_latex(tables: Sequence[Table]) -> str:
    """Tables that compile with LaTeX's own packages."""
    return "\n".join(map(_latex_table, tables))


def _latex_table(table: Table) -> str:
    lengths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    wide = sum(length > 24 for length in lengths)
    column = rf"p{{{0.72 / max(wide, 2):.2f}\linewidth}}"
    layout = "".join(column if length > 24 else "l" for length in lengths)

    def line(cells: Sequence[str]) -> str:
        # Without the braces, a [ or * after the previous \\ would be taken as its argument.
        return "  {}" + " & ".join(map(latex_text, cells)) + r" \\"

    lines = [r"\begin{table}[htbp]", r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"]
    lines += [rf"\begin{{tabular}}{{{layout}}}", r"  \hline", line(table.header), r"  \hline"]
    lines += [*map(line, table.rows), r"  \hline", r"\end{tabular}"]
    lines += [rf"\caption{{{latex_text(' '.join(table.notes))}}}", r"\end{table}", ""]
    return "\n".join(lines)


_LATEX = {
    **{c: "\\" + c for c in "&%$#_{}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}",
    "-": "-{}", "`": r"\textasciigrave{}", "–": "--", "—": "---", "…": r"\ldots{}",
    "≤": r"$\leq$", "≥": r"$\geq$", "≠": r"$\neq$", "≈": r"$\approx$", "−": "$-$", "·": r"$\cdot$",
    "×": r"$\times$", "±": r"$\pm$", "∞": r"$\infty$", "‖": r"$\|$", "√": r"$\surd$", "∈": r"$\in$",
    "→": r"$\to$", "⌈": r"$\lceil$", "⌉": r"$\rceil$", "⌊": r"$\lfloor$", "⌋": r"$\rfloor$",
    "∀": r"$\forall$", "∃": r"$\exists$", "✓": r"$\surd$", "✗": r"$\times$", "λ": r"$\lambda$",
    "Λ": r"$\Lambda$", "ε": r"$\varepsilon$", "ο": "o",
}  # fmt: skip


def latex_text(text: str) -> str:
    pieces = []
    for script, run in groupby(printable(text), lambda c: unicodedata.decomposition(c)[:5]):
        characters = "".join(run)
        if command := {"<supe": "textsuperscript", "<sub>": "textsubscript"}.get(script):
            pieces.append(rf"\{command}{{{latex_text(unicodedata.normalize('NFKC', characters))}}}")
        else:
            pieces += map(_latex_character, characters)
    return re.sub(r"-\{\}(?!-)", "-", "".join(pieces))  # The braces only stop -- being a dash.


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if "α" <= character <= "ω" or character in "ΓΔΘΞΠΣΦΨΩ":
        name = unicodedata.name(character).split()[-1]
        return f"$\\{name.lower() if character.islower() else name.capitalize()}$"
    # LaTeX's default fonts have these letters and accents, and it stops at any other.
    parts = unicodedata.normalize("NFD", character)
    accented = ord(character) < 0x180 and parts[0].isascii() and "\N{COMBINING OGONEK}" not in parts
    return character if accented or character in "ßæÆœŒøØłŁ" else f"[U+{ord(character):04X}]"
