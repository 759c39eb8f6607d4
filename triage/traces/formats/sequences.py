"""A trace a line, with spaces, commas or semicolons between its events, as sequence miners take them."""

import re
from collections import defaultdict

from triage.io.input_file import InputFile
from triage.traces.batches import Batches, batched, schema
from triage.traces.reading import Reading

# SPMF's format ends each event with -1 and each trace with -2.
_SPMF = re.compile(r" -1 +-2\s*$")
_BETWEEN = re.compile(r"[,;\t]|->")
_COMMENTS = ("#", "@", "%")


def _events(line: str) -> list[str]:
    if line.startswith(_COMMENTS):
        return []
    if _SPMF.search(line):
        return [event for event in line.split() if event not in ("-1", "-2")]
    events = _BETWEEN.split(line)
    return [*filter(None, map(str.strip, events))] if events[1:] else line.split()


def recognises(source: InputFile, reading: Reading) -> bool:
    """The words of an event's name keep their places from line to line, and the events of a trace do not."""
    lines = source.first_lines(200)
    if reading.separator or re.search(r'^--+\s*$|[(){}"=:]', source.head[:20_000], re.MULTILINE):
        return False
    if " " not in source.head and not _BETWEEN.search(source.head):
        return False
    traces = [*filter(None, map(_events, lines))]
    places = defaultdict(set)
    for events in traces:
        for place, event in enumerate(events):
            places[event].add(place)
    events = [event for each in traces for event in each]
    moving = sum(len(places[event]) > 1 for event in events)
    return any(map(_SPMF.search, lines)) or (len(events) >= 2.5 * len(traces) and moving > 0.6 * len(events))


def read(source: InputFile, reading: Reading) -> Batches:
    if not reading.format:
        source.note("read each line as a trace; if each is one event, add --input-format plain.")
    rows = ((number, event) for number, line in enumerate(source.lines()) for event in _events(line))
    return batched(rows, schema(["number", "event"]))
