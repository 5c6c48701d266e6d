"""The command `approximate`. The work is imported only when it runs."""

import typer

app = typer.Typer(rich_markup_mode=None)
