"""Chrome's trace events: each thread is a trace, and each slice (phase B or X) an event."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from operator import itemgetter
from typing import TypeAlias

from triage.text import counted
from triage.traces.batches import Batches, batched, schema
from triage.traces.formats import jsonl
from triage.traces.json_stream import records, text
from triage.traces.reading import Reading
from triage.traces.source import Source

_Mark: TypeAlias = tuple[int, float, str, str]
"""Start and end in nanoseconds, phase and name."""


def recognises(source: Source, reading: Reading) -> bool:
    signs = r'"traceEvents"\s*:|"ph"\s*:\s*"[A-Za-z]"'
    return jsonl.recognises(source, reading) and bool(re.search(signs, source.head))


def read(source: Source, reading: Reading) -> Batches:
    rows = (row for thread, marks in _threads(source).items() for row in _rows(thread, marks))
    return batched(rows, schema(["trace", "event", "depth", "cut"]))


def _threads(source: Source) -> dict[str, list[_Mark]]:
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
    if others:
        source.note(
            f"left out {counted(others.total(), 'record')} of the phases {', '.join(sorted(others))}."
        )
    return threads


def _rows(thread: str, marks: list[_Mark]) -> Iterator[tuple[str, str | None, str | None, str | None]]:
    marks.sort(key=itemgetter(0))
    running: list[int] = []
    for place, (start, _, phase, name) in enumerate(marks):
        if phase == "B":
            marks[place] = start, math.inf, phase, name
            running.append(place)
        elif phase == "E" and running:
            begun = running.pop()
            marks[begun] = marks[begun][0], start, *marks[begun][2:]
        elif phase == "E":
            yield thread, None, None, "trace-start"
    if running:
        yield thread, None, None, "trace-end"
    # Of slices that start together, the longer one encloses the other.
    marks.sort(key=lambda mark: (mark[0], -mark[1]))
    ends: list[float] = []
    for start, end, phase, name in marks:
        if phase != "E":
            while ends and ends[-1] <= start:
                ends.pop()
            yield thread, name, str(len(ends)), None
            ends.append(end)
