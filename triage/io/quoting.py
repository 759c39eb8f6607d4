"""Quotes in CSV that are not by the book: those in a cell that were not doubled, and those of plain TSV."""

import re
from collections.abc import Iterator

import numpy as np

_QUOTE, _NEWLINE, _TAB = b'"\n\t'


def by_the_book(block: bytes, separator: str) -> bool:
    """Whether quotes only enclose whole cells, or are doubled within them, and hide no tab of a TSV file."""
    if b'"' not in block:
        return True
    text = np.frombuffer(b"\n%s\n" % block, np.uint8)
    quotes = np.flatnonzero(text == _QUOTE)
    outside = np.concatenate([text[quotes[::2] - 1], text[quotes[1::2] + 1]])
    if len(quotes) % 2 or not np.isin(outside, (_QUOTE, _NEWLINE, ord(separator))).all():
        return False
    return separator != "\t" or not (np.searchsorted(quotes, np.flatnonzero(text == _TAB)) % 2).any()


def is_plain_tsv(block: bytes, separator: str, width: int) -> bool:
    """Whether each line is a whole row, so that no quote can have a tab or a line end to protect."""
    if separator != "\t" or width < 2:
        return False
    lines = filter(None, block.split(b"\n"))
    return all(line.rstrip(b"\t").count(b"\t") < width <= line.count(b"\t") + 1 for line in lines)


def rows(text: str, separator: str, *, plain: bool) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's last line and trimmed cells, or its first line and None if its quotes make no sense.

    A quote closes a cell only if the cell ends there. Any other is text, but then the cell must keep to its
    line and have its quotes in pairs, or one that was never closed would swallow what follows.
    """
    mark = re.escape(separator)
    strict = f'(?:[^"{mark}\n]++|"")*+' if plain else '(?:[^"]++|"")*+'
    loose = "(?!)" if plain else '(?:[^"\n]*+"[^"\n]*+")+?[^"\n]*+'
    unquoted = "" if plain else '(?! *")'
    cell = re.compile(f'(?: *"(?:({strict})|({loose}))" *|{unquoted}([^{mark}\n]*+))({mark}|\n|\\Z)')
    line, at = 1, 0
    while at < len(text):
        row, start, end = [], at, separator
        while end == separator:
            if not (found := cell.match(text, at)):
                yield line, None
                return
            quoted, doubtful, bare, end = found.groups()
            row.append((quoted.replace('""', '"') if quoted else doubtful or bare or "").strip())
            at = found.end()
        line += text.count("\n", start, at - len(end))
        yield line, row
        line += 1
