"""The comment in which a toml file lists what was exported to it, as a short hash for each rule and note.

With it, the next export can tell a rule that is new in the session from one that the user has deleted.
"""

import hashlib
import re
import textwrap
from collections.abc import Iterable, Mapping

from triage.rules.listed import Listed

_TITLE = "# Exported so far. Without these lines, the next export brings back the rules that you delete."
_STAMP = r" ([0-9a-f]{8})([0-9a-f]{4})?\b"
_COMMENT = re.compile(rf"\n?^{re.escape(_TITLE)}\n(?:#(?:{_STAMP})+$\n?)*", re.MULTILINE)


def of_id(id: str) -> str:
    return hashlib.sha256(id.encode(errors="replace")).hexdigest()[:8]


def of_note(note: str) -> str:
    return note and of_id(note)[:4]


def of_rules(rules: Iterable[Listed]) -> dict[str, str]:
    """Return the stamp of each member's note, by the stamp of its id."""
    return {of_id(member.id): of_note(one.note) for one in rules for member in one.rule.members()}


def read(text: str) -> dict[str, str]:
    return dict(re.findall(_STAMP, "".join(comment[0] for comment in _COMMENT.finditer(text))))


def written(text: str, stamps: Mapping[str, str]) -> str:
    """Return a file's text with these stamps, where it has its own or else at its end."""
    if read(text) == stamps:
        return text
    words = " ".join(rule + note for rule, note in sorted(stamps.items()))
    lines = textwrap.wrap(words, 100, initial_indent="# ", subsequent_indent="# ")
    comment = "\n".join(["", _TITLE, *lines, ""]) if lines else ""
    text, found = _COMMENT.subn(comment, text)
    return text if found else text.removesuffix("\n") + "\n" + comment
