"""XES (IEEE 1849): the <event>s of each <trace>."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, compress, pairwise

import pyarrow as pa

from triage.io.delimited import listed
from triage.io.input_file import InputFile
from triage.io.xml_stream import XmlStream, is_xml
from triage.traces.batches import Batches, typed, unique_name
from triage.traces.reading import NO_COLUMN, Reading

_NAME = "concept:name"
_USUAL = {"event": _NAME, "lifecycle": "lifecycle:transition", "time": "time:timestamp"}
_RUN = "run-of-events"
_Cells = list[str | None]


def recognises(source: InputFile, reading: Reading) -> bool:
    return is_xml(source)


def read(source: InputFile, reading: Reading) -> Batches:
    named = {"event": reading.event_column, "object": reading.object_column, "time": reading.time_column}
    keys = _USUAL | {part: key for part, key in named.items() if key}
    keys = {part: key for part, key in keys.items() if key != NO_COLUMN}
    document = _Document(source, reading.trace_column or _NAME, [*dict.fromkeys(keys.values())])
    seen = set[str]()
    for traces, cells in document.batches():
        columns = {
            key: pa.array(column, pa.string()) for key, column in zip(document.keys, cells, strict=True)
        }
        seen |= {key for key, column in columns.items() if column.null_count < len(column)}
        for key, default in document.defaults.items():
            # A default time says only that the time is unknown.
            if key in columns and key != keys.get("time"):
                columns[key] = columns[key].fill_null(default)
        yield typed(pa.table({"trace": traces} | {part: columns[key] for part, key in keys.items()}))
    if document.loose and not document.filled:
        raise source.error("has its events outside any <trace>, which is not supported")
    for part, key in keys.items():
        if document.filled and key not in seen and (named.get(part) or part == "event"):
            own = listed(sorted({*re.findall(r'key="([^"]+)"', document.source.head.partition("<event")[2])}))
            raise source.error(f"no event has '{key}'; the column options can name any of {own}")
    source.left_out(document.uses.total() - document.filled, "empty trace")
    source.left_out(document.loose, "event", "outside any <trace>")


def _usual_event(keys: list[str]) -> re.Pattern[str]:
    """An event as nearly all writers spell it, with a group for each key's value, which has no escapes."""
    wanted = [re.escape(key) + '"' for key in keys]
    values = [
        *(rf'{key} value="([^"&<\t\n]*+)' for key in wanted),
        rf'(?!{"|".join(wanted)})[^"]*+" value="[^"]*+',
    ]
    return re.compile(rf'<event>\s*+(?:<[a-z]++ key="(?:{"|".join(values)})" ?/>\s*+)*</event>\s*+')


class _Document(XmlStream):
    """Only an element's own attributes count: those nested in another attribute describe that one.

    A call for each tag would take most of the time, so the parser sees a run of usual events as one tag.
    """

    def __init__(self, source: InputFile, trace_key: str, keys: list[str]) -> None:
        super().__init__(source)
        self.trace_key, self.keys, self.usual = trace_key, keys, _usual_event(keys)
        self.runs: dict[str, list[_Cells]] = {}
        self.defaults: dict[str, str] = {}
        self.for_events = False
        self.trace_name = ""
        self.event: dict[str | None, str | None] = {}
        self.traces: list[str] = []
        self.cells: list[_Cells] = [[] for _ in keys]
        self.uses: Counter[str] = Counter()
        self.filled = self.loose = self.skipped = 0

    def batches(self) -> Iterator[tuple[pa.Array, list[_Cells]]]:
        """The events of the traces that have ended."""
        for text in self.pieces():
            self.feed(self.shortened(text), last=not text)
            if count := len(self.traces):
                yield pa.array(self.traces), [column[:count] for column in self.cells]
                self.traces, self.cells = [], [column[count:] for column in self.cells]

    def shortened(self, text: str) -> str:
        """The text with one tag in place of each run of usual events, whose cells go to `runs`."""
        parts, width = self.usual.split(text), len(self.keys) + 1
        between, *cells = (parts[place::width] for place in range(width))
        bounds = sorted({0, *compress(range(len(between)), between), len(between) - 1})
        short: list[str] = []
        for first, last in pairwise(bounds):
            self.runs[number := str(self.skipped + first)] = [column[first:last] for column in cells]
            short += between[first], f"<{_RUN} number='{number}'/>"
        self.skipped += len(between)
        return "".join(chain(short, between[-1:]))

    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        depth = len(self.open)
        if tag == _RUN and (run := self.runs.pop(attributes.get("number", ""), None)):
            self.add(run)
        elif depth == 3 and self.open[2] == "event":
            self.event[attributes.get("key")] = attributes.get("value")
        elif depth == 2 and self.open[1] == "trace" and attributes.get("key") == self.trace_key:
            self.trace_name = attributes.get("value", "").strip()
        elif depth == 2 and self.open[1] == "global" and self.for_events:
            self.defaults[attributes.get("key", "")] = attributes.get("value", "")
        elif tag == "global":
            self.for_events = attributes.get("scope", "event") == "event"
        elif depth == 0 and tag != "log":
            raise self.source.error(
                f"is XML with the root <{tag[:40]}>; only XES and OCEL (<log>) are traces"
            )

    def closed(self, tag: str) -> None:
        if tag == "event":
            self.add([[self.event.get(key)] for key in self.keys])
            self.event = {}
        elif tag == "trace" and len(self.open) == 1:
            count = len(self.cells[0]) - len(self.traces)
            self.traces += [unique_name(self.trace_name or "trace", self.uses)] * count
            self.filled += bool(count)
            self.trace_name = ""

    def add(self, events: list[_Cells]) -> None:
        if self.open[1:] != ["trace"]:
            self.loose += len(events[0])
            return
        for column, more in zip(self.cells, events, strict=True):
            column += more
