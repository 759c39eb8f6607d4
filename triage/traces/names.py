"""Event names that stay the same from one file, machine and commit to the next."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from triage.io.files import SOURCE_SUFFIX

BARE_REQUEST = re.compile(r"(?:HTTP )?(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)|HTTP")
"""What OpenTelemetry calls a request whose route it does not know."""
COMPLETE = "complete"

# Within brackets a path can hold spaces.
_PLACE = re.compile(
    rf"(?:(?<=[(\[])[^()\[\]]*[/\\]|(?<![^\s(\[@])(?:[^\s()\[\]@]*[/\\])?)"
    rf"((?:[^\s()\[\]@/\\]+{SOURCE_SUFFIX}|<[^<>]+>))(?::\d+){{1,2}}(?![\w.])"
)
_LONGEST = 1000


def steady(name: str) -> str:
    """Names that look the same are the same, and `open (/src/app.py:3)` is `open (app.py)`."""
    name = unicodedata.normalize("NFC", name).replace("\xa0", " ")
    placed = ":" in name and len(name) < _LONGEST and re.search(r"\w", _PLACE.sub("", name))
    return _PLACE.sub(r"\1", name) if placed else name


def staged(activity: str, stage: str) -> str:
    """An activity's own name stands for its completion, whatever other stages the file has."""
    return activity if stage in ("", COMPLETE) else f"{activity}+{stage}"


def served(span: str, service: str) -> str:
    return f"{span} ({service})" if service else span


def respellings(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """The other spellings that rules or a session have for a log's names, such as `review+complete`."""
    spelling = {steady(name).removesuffix(f"+{COMPLETE}"): name for name in sorted(known, reverse=True)}
    requests = {name for name in known if BARE_REQUEST.fullmatch(name)}
    found = {}
    for name in names:
        request = name.partition(" (")[0]
        if name not in known and (other := spelling.get(name, request if request in requests else None)):
            found[name] = other
    return found
