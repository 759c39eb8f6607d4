"""Users' text, made safe to show."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text on one line, with anything that a terminal would obey spelled as an escape."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    """Such as "1 trace" or "1,200 traces"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(name: str, names: Sequence[str]) -> str:
    """A question that offers the names which may have been meant, with a space in front; or nothing."""
    near = [other for other in names if name.casefold() in other.casefold() and other != name][:3]
    near = near or get_close_matches(name, names, 1)
    return f" Did you mean {' or '.join(near)}?" if near else ""


def is_typo(name: str, other: str) -> bool:
    """Whether two names differ only in case, in two swapped letters, or in one letter inside a word.

    Any other difference may well make another word, as in `lock`, `look` and `block`, or `read` and `ready`.
    """
    if abs(len(name) - len(other)) > 1 or name == other:
        return False
    longer, shorter = sorted((name.casefold(), other.casefold()), key=len, reverse=True)
    at = next((at for at, letter in enumerate(shorter) if letter != longer[at]), len(shorter))
    swapped = longer[:at] + longer[at : at + 2][::-1] + longer[at + 2 :]
    is_inside = at > 0 and len(around := longer[at - 1 : at + 2]) == 3 and around.isalpha()
    return longer == shorter or (is_inside and shorter in (swapped, longer[:at] + longer[at + 1 :]))


def without_parameters(trace: str) -> str:
    """A recording of release 1.0 has pytest's parameters in its traces' names, and they may be secrets."""
    return re.sub(r"(::\w+)\[(?!\d{1,6}]).*]", r"\1", trace, flags=re.DOTALL)
