"""Chrome's trace events: each thread is a trace, and each slice (phase B or X) an event."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from typing import TypeAlias

from triage.io.input_file import InputFile
from triage.io.json_stream import records, text
from triage.traces.batches import Batches, batched, schema
from triage.traces.formats import jsonl
from triage.traces.reading import Reading

_Mark: TypeAlias = tuple[int, int, str, str]
"""Start and end in nanoseconds, phase and name."""


@dataclass(slots=True)
class _Slice:
    """A start or an end is a time and a place among the B and E marks, which settles ties."""

    name: str
    start: tuple[float, float]
    end: tuple[float, float]
    reach: float
    """Of slices that start together, the one that reaches furthest comes first."""


def recognises(source: InputFile, reading: Reading) -> bool:
    signs = r'"traceEvents"\s*:|"ph"\s*:\s*"[BEXMCIibe]"'
    return jsonl.recognises(source, reading) and bool(re.search(signs, source.head))


def read(source: InputFile, reading: Reading) -> Batches:
    rows = (row for thread, marks in _threads(source).items() for row in _rows(thread, marks))
    return batched(rows, schema(["trace", "event", "depth", "cut"]))


def _threads(source: InputFile) -> dict[str, list[_Mark]]:
    threads: dict[str, list[_Mark]] = defaultdict(list)
    names: dict[str, str] = {}
    others: Counter[str] = Counter()
    for record in records(source, ["traceEvents"], unclosed=True):
        phase = record.get("ph")
        if phase in ("B", "E", "X"):
            name = text(record.get("name"))
            try:
                start = round(float(record["ts"]) * 1000)
                end = start + round(float(record.get("dur") or 0) * 1000)
            except (KeyError, TypeError, ValueError, OverflowError):
                raise source.error(f"the trace event '{name[:60]}' has no valid ts or dur") from None
            thread = f"pid {record.get('pid', 0)} tid {record.get('tid', 0)}"
            threads[thread].append((start, end, phase, names.setdefault(name, name)))
        elif phase and phase != "M":
            others[text(phase)[:1]] += 1
    phases = f"of the phases {', '.join(sorted(others))}"
    if others and not threads:
        raise source.error(f"holds no calls (phases B and X), only records {phases}")
    source.left_out(others.total(), "record", phases)
    return threads


def _rows(thread: str, marks: list[_Mark]) -> Iterator[tuple[str, str | None, str | None, str | None]]:
    slices: list[_Slice] = []
    begun: list[_Slice] = []
    running: list[_Slice] = []
    for place, (start, end, phase, name) in enumerate(sorted(marks, key=itemgetter(0))):
        if phase == "X":
            slices.append(_Slice(name, (start, math.inf), (end, -1), end))
        elif phase == "B":
            begun.append(_Slice(name, (start, place), (math.inf, 0), math.inf))
            running.append(begun[-1])
        elif running:
            ended = running.pop()
            ended.end, ended.reach = (start, place), start
        else:
            yield thread, None, None, "trace-start"
    if running:
        yield thread, None, None, "trace-end"
    # B marks keep their order, even where a call too short for the clock comes before a longer one.
    for later, earlier in pairwise(reversed(begun)):
        if earlier.start[0] == later.start[0]:
            earlier.reach = max(earlier.reach, later.reach)
    ends: list[tuple[float, float]] = []
    for call in sorted(slices + begun, key=lambda call: (call.start[0], -call.reach)):
        while ends and ends[-1] <= call.start:
            ends.pop()
        yield thread, call.name, str(len(ends)), None
        ends.append(call.end)
