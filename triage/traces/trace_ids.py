"""Finding the field of a log's lines that looks like a trace id."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from triage.traces.messages import STAMP

_HEX = "[0-9a-fA-F]"
_ID = r"[\w-]*\d[\w-]*"
_WORK = "req|trace|sess|corr|txn?|trans|job|ord|task|conn|run|case|ticket|blk|block|batch|(?:uu|r|c|s|x)?id$"
_ACTOR = "user|client|customer|account|pid"
_MACHINE = "thread|worker|pool|exec|node|host|server|port|span|parent|event|ssh|http|v$"
# How likely a field of that name is to follow one piece of work.
_WEIGHTS = {
    f"(?i)(?:{_MACHINE})": 0.3,
    f"(?i)(?:{_ACTOR})": 0.6,
    f"(?i)(?:.*[_.-])?(?:{_WORK})": 1.0,
    "(?i).*id$": 0.8,
}
_KEY = re.compile(
    r"""\b([A-Za-z][\w.-]{0,30})["']?(?:=|: ?| #?)["']?[\w-]{0,40}\d|\b([A-Za-z][\w.-]{0,30})="""
)
_PREFIX = re.compile(rf"\b([A-Za-z]{{1,12}}[-_#]+)(?={_HEX}*\d)|\b([A-Za-z]{{1,12}})\d+\b")
_SHAPES = {
    "uuid": (rf"\b(?P<trace>{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}})\b", 0.9),
    "hex": (rf"\b(?P<trace>(?:0x)?{_HEX}{{8,}})\b", 0.7),
    "brackets": (r"\s\[(?P<trace>[\w-]*(?:\d|[a-f]{6})[\w-]*)\]", 0.5),
    "pid": (r"\w[\[(] *(?P<trace>\d+)[\])]:", 0.6),
    "ip": (r"\b(?P<trace>\d{1,3}(?:\.\d{1,3}){3})\b", 0.25),
}
_TRIED = 30


@dataclass(frozen=True)
class Field:
    name: str
    regex: str
    """With the one group `trace`."""
    example: str
    share: float
    """Of the lines, those that have it."""
    score: float
    sure: bool
    """Whether it may be used without the user naming it."""


def keyed(name: str) -> str:
    """The regex for the value after a key, as in `name=x`, `name: 7` or `name 7`."""
    return rf"""(?i)\b{re.escape(name)}["']?(?:=["']?|(?:: ?| #?)["']?)(?P<trace>[\w.@-]*\w)"""


def _numbered(name: str) -> str:
    return keyed(name).replace(r"[\w.@-]*\w", r"[\w.-]*\d[\w-]*")


def _weight(name: str) -> float:
    return next((weight for names, weight in _WEIGHTS.items() if re.match(names, name)), 0)


def fields(lines: Sequence[str], events: Sequence[str]) -> list[Field]:
    """The likeliest first. A trace id is on most lines, and different events share each of its values."""
    text = "\n".join(line[:500] for line in lines)
    keys, prefixes = (Counter(regex.findall(text)).most_common(_TRIED) for regex in (_KEY, _PREFIX))
    tried = [(name, regex, weight) for name, (regex, weight) in _SHAPES.items()]
    for (numbered, assigned), _ in keys:
        name = numbered or assigned
        tried.append((name, keyed(name) if f"{name}=" in text else _numbered(name), _weight(name)))
    for (marked, bare), _ in prefixes:
        name = (marked or bare).rstrip("-_#")
        prefix = marked.rstrip("-") if "_" in marked else marked
        regex = rf"\b(?P<trace>{prefix}{_ID})" if marked else rf"\b(?P<trace>{bare}\d+)\b"
        tried.append((name, regex, _weight(name) or 0.5))
    stamps = " ".join(re.findall(STAMP, text[:20_000]))
    found = (_judged(*each, lines, events, stamps) for each in dict.fromkeys(tried) if each[2])
    return sorted(filter(None, found), key=lambda field: -field.score)


def _judged(
    name: str, regex: str, weight: float, lines: Sequence[str], events: Sequence[str], stamps: str
) -> Field | None:
    groups: dict[str, list[str]] = defaultdict(list)
    search = re.compile(regex).search
    for line, event in zip(lines, events, strict=True):
        if found := search(line[:500]):
            groups[found["trace"]].append(event)
    having = sum(map(len, groups.values()))
    if len(groups) < (1 if weight == 1 else 2) or (name == "hex" and next(iter(groups)) in stamps):
        return None
    varied = sum(len(group) for group in groups.values() if len({*group}) > 1) / having
    share = having / len(lines)
    sure = share >= 0.5 and (varied >= 0.5 or (weight == 1 and having > len(groups)))
    return Field(name, regex, next(iter(groups)), share, share * (0.5 + varied) * weight, sure)
