"""Users' text in Markdown and HTML, where it must stay text."""

import html
import re
from collections.abc import Iterable, Sequence

from triage.text import printable


def markdown_text(text: str) -> str:
    return re.sub(r"[][\\`*_<>|&~$!@]|(?<=\w)(?=://)|(?<=www)(?=\.)", r"\\\g<0>", printable(text))


def markdown_code(text: str) -> str:
    """For a table's cell. A code span cannot hold everything, and then the text is escaped instead."""
    plain = text != printable(text).strip() or re.search(r"[`|\\<]", text)
    return markdown_text(text) if plain else f"`{text}`"


def markdown_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
    return "\n".join(["<!-- rule-triage -->", f"# {title}", "", *lines]) + "\n"


class Html(str):
    """Markup. Any other string is text, and is escaped where it meets markup."""


def tag(name: str, /, *children: str | Iterable[str], **attributes: object) -> Html:
    """An element. In an attribute's name, `_` stands for `-`, and is dropped at the end."""
    opening = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(str(value))}"' for key, value in attributes.items()
    )
    parts = (part for child in children for part in ([child] if isinstance(child, str) else child))
    inside = "".join(part if isinstance(part, Html) else _escaped(part) for part in parts)
    return Html(f"<{name}{opening}>{inside}</{name}>")


def _escaped(text: str) -> str:
    return html.escape("\n".join(map(printable, text.split("\n"))))
