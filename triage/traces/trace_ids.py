"""Finding the field of a log's lines that looks like a trace id."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from triage.traces.messages import STAMP
from triage.traces.shapes import extracted

_HEX = "[0-9a-fA-F]"
_ID_TAIL = r"(?:[:/=+][\w.@:/=+-]*[\w=]|=+)?"
"""The rest of an id such as 0HN4:0001, host/a-1 or Root=1-5f."""
_REQUEST = "req|trace|corr|tr$"
_WORK = "sess|txn?|trans|job|ord|task|conn|run|case|ticket|blk|block|batch|(?:uu|r|c|s|x)?id$"
_ACTOR = "user|client|customer|account|pid"
_MACHINE = (
    "thread|worker|pool|exec|node|host|server|port|span|parent|event|ssh|http|v$|boot|machine|container"
)
_WORK_WEIGHT = 0.95
_CUT_SHORT_WEIGHT = 0.8
# How likely a field of that name is to follow one piece of work.
_WEIGHTS = {
    rf"(?i)(?:.*\.)?(?:{_MACHINE}|systemd|[ug]id$)(?!.*(?:req|trace))": 0.3,
    f"(?i)(?:{_ACTOR})": 0.6,
    f"(?i)(?:.*[_.-])?(?:{_REQUEST})": 1.0,
    f"(?i)(?:.*[_.-])?(?:{_WORK})": _WORK_WEIGHT,
    "(?i).*id$": 0.8,
}
_KEY = re.compile(r"""\b(_*[A-Za-z][\w.-]{0,30})\\?["']?(?:(?:=|: ?| #?)\\?["']?[\w./:+-]{0,60}\d|=)""")
_NESTED_KEY = re.compile(r'"(\w{1,30})": ?\{[^{}]*?"id":')
_PREFIX = re.compile(rf"\b([A-Za-z]{{1,12}}[-_#]+)(?={_HEX}*\d)|\b([A-Za-z]{{1,12}})\d+\b")
_SHAPES = {
    "uuid": (rf"\b(?P<trace>{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}})\b", 0.9),
    "connection": (r"\d#\d+: \*(?P<trace>\d+) ", 0.9),
    "hex": (rf"\b(?P<trace>(?:0x)?{_HEX}{{8,}})\b", 0.7),
    "path": (r"\s[\[(](?P<trace>[\w.-]*[A-Za-z][\w.-]*(?:/[\w+/-]+-|:)\w{6,})[\])]", 0.8),
    "base64": (r"\s\[(?P<trace>[A-Za-z\d+/]{11,}==?)\]", 0.7),
    "brackets": (r"\s\[(?P<trace>[\w-]*(?:\d|[a-f]{6})[\w-]*)\]", 0.5),
    "pid": (r"\w[\[(] *(?P<trace>\d+)[\])]:", 0.6),
    "ip": (r"\b(?P<trace>\d{1,3}(?:\.\d{1,3}){3})\b", 0.25),
}
_MOST_CANDIDATES = 40
_SEARCHED = 100_000
"""Characters in which the names of fields are looked for."""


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


def keyed(name: str, value: str = rf"[\w.@+-]*\w{_ID_TAIL}", joint: str = "=|: ?| #?") -> str:
    """Return the regex for the value after a key, as in `name=x`, `name: 7`, `name 7` or JSON's `a.name`."""
    outer, _, inner = map(re.escape, name.rpartition("."))
    key = rf"""{outer}(?:\.|": ?\{{[^{{}}]*?"){inner}""" if outer else inner
    return rf"""(?i)\b{key}\\?["']?(?:{joint})\\?["']?(?P<trace>{value})"""


def _weight(name: str) -> float:
    return next((weight for names, weight in _WEIGHTS.items() if re.match(names, name.lstrip("_"))), 0)


def _candidate_fields(text: str) -> Iterator[tuple[str, str, float]]:
    """Yield the names, regexes and weights of the fields that a log's text seems to have."""
    yield from ((name, regex, weight) for name, (regex, weight) in _SHAPES.items())
    nested = [f"{name}.id" for name in _NESTED_KEY.findall(text)]
    for name, _ in Counter(nested + _KEY.findall(text)).most_common(_MOST_CANDIDATES):
        weight = _weight(name) * (0.9 if nested and name == "id" else 1)
        value = r"[\w.@+-]*\w" if f"{name}=" in text else r"[\w./+-]*\d[\w-]*"
        whole = value + _ID_TAIL if f"{name}=" in text else rf"[\w./:+-]*\d[\w-]*{_ID_TAIL}"
        # In "order taken order=7", the first is a word of the message.
        joint = (
            "=|: ?" if re.search(rf"(?i)\b{re.escape(name)} .*\b{re.escape(name)}=", text) else "=|: ?| #?"
        )
        # An id is cut at a colon or a slash only if the lines then fit together better.
        yield from (
            (name, keyed(name, whole, joint), weight),
            (name, keyed(name, value, joint), _CUT_SHORT_WEIGHT * weight),
        )
    for (marked, bare), _ in Counter(_PREFIX.findall(text)).most_common(_MOST_CANDIDATES):
        name = (marked or bare).rstrip("-_#")
        weight = _weight(name) or 0.5
        if bare:
            yield name, rf"\b(?P<trace>{bare}\d+)\b", weight
            continue
        start = rf"\b(?P<trace>{marked.rstrip('-') if '_' in marked else marked}[\w-]*\d[\w-]*"
        yield from ((name, f"{start}{_ID_TAIL})", weight), (name, f"{start})", _CUT_SHORT_WEIGHT * weight))


def fields(lines: Sequence[str], events: Sequence[str]) -> list[Field]:
    """Return the likeliest first. A trace id is on most lines, and different events share each value."""
    starts = [line[:2000] for line in lines]
    text = "\n".join(starts[:: sum(map(len, starts)) // _SEARCHED | 1])
    stamps, column = " ".join(re.findall(STAMP, "\n".join(starts)[:20_000])), pa.array(starts, pa.string())
    found = (
        _scored_field(*each, column, events, stamps)
        for each in dict.fromkeys(_candidate_fields(text))
        if each[2]
    )
    best: dict[str, Field] = {}
    for field in sorted(filter(None, found), key=lambda field: -field.score):
        best.setdefault(field.name, field)
    return [*best.values()]


def _scored_field(
    name: str, regex: str, weight: float, lines: pa.Array, events: Sequence[str], stamps: str
) -> Field | None:
    groups: dict[str, list[str]] = defaultdict(list)
    for value, event in zip(extracted(lines, re.compile(regex)).to_pylist(), events, strict=True):
        if value:
            groups[value].append(event)
    having, is_work = sum(map(len, groups.values())), _weight(name) >= _WORK_WEIGHT
    if len(groups) < (1 if is_work else 2) or (name == "hex" and next(iter(groups)) in stamps):
        return None
    varied = sum(len(group) for group in groups.values() if len({*group}) > 1) / having
    share = having / len(lines)
    sure = share >= 0.5 and (varied >= 0.5 or (is_work and having > len(groups)))
    # One value for the whole log is more likely that of a process than of a piece of work.
    score = share * (0.5 + varied) * weight * (0.7 if len(groups) == 1 else 1)
    return Field(name, regex, next(iter(groups)), share, score, sure)
