"""How a notebook and `repr` show what the API returns."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayed:
    _render: ClassVar[Callable[[Any, bool], str]]
    """Gives HTML if asked, or else one line. The package sets it, as reports come far above."""

    def __repr__(self) -> str:
        return Displayed._render(self, False)

    def _repr_html_(self) -> str:
        return Displayed._render(self, True)
