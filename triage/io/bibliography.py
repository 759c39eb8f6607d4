"""Telling a list of papers by its first lines."""

import re

from triage.io.input_file import as_shown

SUFFIXES = {".ris": "RIS", ".nbib": "PubMed", ".ciw": "Web of Science", ".enw": "EndNote", ".bib": "BibTeX"}
_STARTS = {
    "RIS": r"^TY\s\s?[-\u2013]\s",
    "PubMed": r"^PMID- ",
    "Ovid": r"^<\d+\.? ?>\s*\n[A-Z]",
    "Web of Science": r"^FN .*\s+VR 1\.0|\APT [A-Z]\s*\n",
    "EndNote": r"^%0 +[A-Z]",
    "EndNote XML": r"<xml>\s*<records>",
    "BibTeX": r"^ *@[A-Za-z]+ *[{(]\s*(?:[^\s,]*\s*,\s*[\w-]+|\w+)\s*=",
}
_FIRST_LINES = re.compile(r"(?:\s*+.*){12}")
_COMMENT = re.compile(r"(?m)^%(?:[ %].*)?$")


def format_of(head: str) -> str | None:
    """Return the format of a list of papers, or None. A database's own lines may come first."""
    top = _COMMENT.sub("", as_shown(head)).lstrip()
    top = top[:20_000] if top.startswith("Database:") else _FIRST_LINES.findall(top[:4000])[0]
    return next((name for name, start in _STARTS.items() if re.search(start, top, re.MULTILINE)), None)
