"""Telling which rows of a list are the same paper."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

_DOI = re.compile(r"10\.\d+/[^\s;]*[^\s;.,]")
_NO_ABSTRACT = re.compile(r"noabstract.*|(?:abstract)?(?:not|un)available|na|nan|none|null")
_NO_WORD = re.compile(r"</?[a-z]+>|[^\w<]+|[<_]")
_COMPARED = 300
"""Characters of an abstract. Databases differ in what they add at its end."""
_TELLING_TITLE = 30


class Paper(NamedTuple):
    doi: str
    title: str
    abstract: str
    authors: str
    year: str
    label: str


def candidates_of(papers: Iterable[Paper]) -> list[int]:
    """For each row, the number of its paper, counted in the order of first appearance.

    A DOI alone is not enough, since all abstracts of a conference may share one. Rows stay apart if their
    DOIs differ, or their earlier decisions.
    """
    numbers: list[int] = []
    by_key: dict[tuple[str, ...], int] = {}
    known: list[tuple[str, str]] = []
    for paper in papers:
        found = _DOI.search(unquote(paper.doi).lower())
        doi, title, abstract = found[0] if found else "", _bare(paper.title), _bare(paper.abstract)
        abstract = "" if _NO_ABSTRACT.fullmatch(abstract) else abstract[: _COMPARED // 2]
        keys: list[tuple[str, ...]] = [(doi, title), (doi, abstract), (title, abstract)]
        if len(title) >= _TELLING_TITLE and not abstract:
            keys.append((title, _bare(paper.authors) or "?", paper.year or "?"))
        keys = [key for key in keys if all(key)]
        alike = (by_key[key] for key in keys if key in by_key)
        number = next((one for one in alike if _agree(known[one], (doi, paper.label))), len(known))
        if number == len(known):
            known.append(("", ""))
        known[number] = known[number][0] or doi, known[number][1] or paper.label
        for key in keys:
            by_key.setdefault(key, number)
        numbers.append(number)
    return numbers


def _agree(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    return all(one == other or not one or not other for one, other in zip(ours, theirs, strict=True))


def _bare(text: str) -> str:
    """Without case, accents, punctuation and HTML tags."""
    return _NO_WORD.sub("", unicodedata.normalize("NFKD", text[:_COMPARED]).casefold())
