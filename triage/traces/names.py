"""Event names that stay the same from one file, machine and commit to the next."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from triage.io.files import SOURCE_SUFFIX
from triage.traces.templates import WILD, Templates

BARE_REQUEST = re.compile(r"(?:HTTP )?(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)|HTTP")
"""What OpenTelemetry calls a request whose route it does not know."""
COMPLETE = "complete"

# Within brackets a path can hold spaces.
_PLACE = re.compile(
    rf"(?:(?<=[(\[])[^()\[\]]*[/\\]|(?<![^\s(\[@])(?:[^\s()\[\]@]*[/\\])?)"
    rf"((?:[^\s()\[\]@/\\]+{SOURCE_SUFFIX}|<[^<>]+>))"
    r"(?:(?:\?[^\s:()]*)?(?::\d+){1,2}|, line \d+)(?![\w.])"
)
_LONGEST = 1000


def steady(name: str) -> str:
    """Return a name in one normal form, and with `(app.py)` in place of `(/src/app.py:3)`."""
    name = unicodedata.normalize("NFC", name).replace("\xa0", " ")
    placed = (
        (":" in name or ", line " in name) and len(name) < _LONGEST and re.search(r"\w", _PLACE.sub("", name))
    )
    return _PLACE.sub(r"\1", name) if placed else name


def staged(activity: str, stage: str) -> str:
    """Return an activity's name with its stage. The name alone stands for its completion."""
    return activity if stage in ("", COMPLETE) else f"{activity}+{stage}"


def served(span: str, service: str) -> str:
    return f"{span} ({service})" if service else span


def outdated(names: Iterable[str]) -> list[str]:
    """The names, as release 1.0 stored them, that a reader may now spell otherwise."""
    return [name for name in names if _today(name) != name or BARE_REQUEST.fullmatch(name)]


def _today(name: str) -> str:
    return steady(name).removesuffix(f"+{COMPLETE}")


def respellings(names: Collection[str], known: Collection[str]) -> dict[str, str]:
    """What rules or a session call a log's names: `review+complete`, say, or a message's template."""
    absent = {_today(name): name for name in sorted(outdated({*known} - {*names}), reverse=True)}
    templates = Templates([name for name in known if WILD in name])
    found = {}
    for name in {*names} - {*known}:
        request = name.partition(" (")[0]
        found[name] = absent.get(request if BARE_REQUEST.fullmatch(request) else name) or templates.of(name)
    return {name: other for name, other in found.items() if other}
