"""The frame of an HTML page that needs no other file, and the plots inlined in it."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files

from exactformer.report import plots
from exactformer.report.markup import tag


def page_markup(title: str, body: Sequence[str]) -> str:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    head = [
        '<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        tag("title", f"exactformer: {title}"),
        f"<style>\n{style}</style>",
    ]
    parts = ["<!doctype html>", '<html lang="en">', "<head>", *head, "</head>", "<body>"]
    return "\n".join([*parts, tag("h1", title), *body, "</body>", "</html>", ""])


def figure_markup(drawing: plots.Drawing, caption: str) -> str:
    source = "data:image/svg+xml;base64," + b64encode(plots.render(drawing)).decode()
    image = f'<img src="{source}" alt="{escape(caption)}">'
    return f"<figure>{image}{tag('figcaption', caption, 'note')}</figure>"
