"""What a function's name suggests that it does, for code that cannot be looked into."""

import re

from triage.paths.recorded import CONSTRUCTORS
from triage.rules.words import parse

KEEPS = re.compile(
    r"_*(append|add|put|push|insert|extend|set|update|register|submit|schedule|call_|enter_|attach|wrap"
    r"|track|partial|a?closing|callback|finalize|create_|ensure_|start_|run_in|connect_|spawn|send$|from|init)"
    r"|basicConfig|_*(with_resource|adopt|manage|defer)"
)
"""It stores what it is given."""
CONSUMES = re.compile(
    r"(safe_)?(load|read|parse|dump|write|copy|print|f?stat"
    r"|(isinstance|getattr|hasattr|len|list|tuple|sorted|sum|next)$)"
)
"""It is done with what it is given when it returns."""
_STATE = re.compile(r"_*(?:is_?)?(?:(connected|open|opened|alive|running)|(closed|closing|stopped))", re.I)


def says_open(attribute: str) -> bool | None:
    """What an attribute such as `closed` or `is_connected` is on an open object. None if it tells nothing."""
    found = _STATE.fullmatch(attribute)
    return bool(found[1]) if found else None


def is_closing(name: str) -> bool:
    """Whether it ends something."""
    return name == "__del__" or "closes" in parse(name).hints


def is_opening(name: str) -> bool:
    """Whether it leaves something for its caller to end."""
    return name in (*CONSTRUCTORS, "__await__") or "opens" in parse(name).hints
