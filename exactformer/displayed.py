"""How a notebook and `repr` show what the API returns. The report code loads on first use."""

from typing import Any


class Displayed:
    def __repr__(self: Any) -> str:
        from exactformer.report.notebook import as_text

        return as_text(self)

    def _repr_html_(self: Any) -> str:
        from exactformer.report.notebook import as_html

        return as_html(self)
