"""`triage mine` on logs of unusual shapes, by default and with a minimum confidence."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import SHARED, Row, made_log, triage
from benchmarks.speed import mine

SHAPES = {
    "one trace of {events:,} events": (10_000_000, 500, 1),
    "{traces:,} traces of five events": (5_000_000, 500, 1_000_000),
    "{names:,} names in {events:,} events": (1_000_000, 20_000, 20_000),
}


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    logs = {} if quick else {"commons-codec": SHARED / "corpus/inspected/commons-codec/traces.csv.gz"}
    for title, shape in SHAPES.items():
        events, names, traces = (max(size // 10, 1) for size in shape) if quick else shape
        logs[title.format(events=events, names=names, traces=traces)] = made_log(
            scratch, events, names, traces
        )
    for title, log in logs.items():
        for how, cost in [("default", triage("mine", log, "--format", "csv")), ("confidence 0.9", mine(log))]:
            yield Row(f"{title}, {how}, CPU", cost.cpu, "s")
            yield Row(f"{title}, {how}, memory", cost.megabytes, "MB")
