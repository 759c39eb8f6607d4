"""Reading each format, and logs of extreme shapes.

RUSTXES_PYTHON names a Python that has rustxes, to measure that in the same run.
"""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import Row, made_log, process, triage, yardstick

TRACE = 50
PATTERN = r"req=(?P<trace>\d+) (?P<event>\w+)"


def _name(n: int) -> str:
    return f"call{n * n % 199}"


def _clock(n: int) -> str:
    return f"{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}"


def _xes(n: int) -> str:
    opening = f'<trace>\n<string key="concept:name" value="{n}"/>\n' if n % TRACE == 0 else ""
    event = f"""\t<event>
\t\t<string key="concept:name" value="{_name(n)}"/>
\t\t<string key="lifecycle:transition" value="complete"/>
\t\t<date key="time:timestamp" value="2024-01-31T{_clock(n)}.000+01:00"/>
\t\t<string key="org:resource" value="user{n % 37}"/>
\t</event>"""
    return opening + event + ("</trace>" if n % TRACE == TRACE - 1 else "")


def _parent(n: int) -> str:
    return f"{n - (n % 5 or n % TRACE) + 1:016x}" if n % TRACE else ""


def _span(n: int) -> str:
    ids = {"traceId": f"{n // TRACE:032x}", "spanId": f"{n + 1:016x}", "parentSpanId": _parent(n)}
    times = {"startTimeUnixNano": str(10**18 + n), "endTimeUnixNano": str(10**18 + n + TRACE)}
    return "," * bool(n) + json.dumps(ids | times | {"name": _name(n), "kind": 1})


def _jaeger(n: int) -> str:
    trace = {"traceID": f"{n // TRACE:032x}"}
    references = [{"refType": "CHILD_OF", **trace, "spanID": _parent(n)}] if n % TRACE else []
    span = {"spanID": f"{n + 1:016x}", "operationName": _name(n), "references": references}
    more = {"startTime": 10**15 + n, "duration": TRACE, "processID": "p1"}
    tags = [{"key": "span.kind", "type": "string", "value": "client"}]
    opening = "," if n % TRACE else "," * bool(n) + '{"spans": ['
    closing = '], "processes": {"p1": {"serviceName": "shop"}}}' if n % TRACE == TRACE - 1 else ""
    return opening + json.dumps(trace | span | more | {"tags": tags}) + closing


def _log_line(n: int) -> str:
    word = "".join(chr(ord("a") + int(digit)) for digit in str(n * n % 199))
    return (
        f"2024-01-31 {_clock(n)},{n % 1000:03} INFO [req-{n // TRACE * 2654435761:x}] step{word} took {n} ms"
    )


def _json_line(n: int) -> str:
    id, text = _log_line(n).partition("[")[2].split("] ")
    return json.dumps({"level": 30, "time": 1706659200000 + n, "request_id": id, "msg": text})


def _slice(n: int) -> str:
    return json.dumps({"ph": "X", "pid": 1, "tid": n % 8, "ts": n, "dur": n % 30, "name": _name(n)}) + ","


def _system_call(n: int) -> str:
    calls = [
        'openat(AT_FDCWD, "/a", O_RDONLY) = 3',
        'read(3, "abc", 832) = 3',
        "close(3) = 0",
        "brk(0) = 0x1",
    ]
    return f"{n // 1000 + 1} {_clock(n)}.000001 {calls[n % 4]}"


# The text before the events, the text of the nth, and the text after them.
FORMATS: dict[str, tuple[str, Callable[[int], str], str]] = {
    "table with ISO times": (
        "case,activity,time\n",
        lambda n: f"{n // TRACE},{_name(n)},2024-01-31T{_clock(n)}Z",
        "",
    ),
    "table with local times": (
        "case;activity;time\n",
        lambda n: f"{n // TRACE};{_name(n)};31.1.2024 {_clock(n)}",
        "",
    ),
    "JSON Lines": ("", lambda n: json.dumps({"trace": n // TRACE, "event": _name(n), "time": n}), ""),
    "Texada": ("", lambda n: _name(n) + "\n--" * (n % TRACE == TRACE - 1), ""),
    "Perracotta": ("", lambda n: f"Enter: {_name(n)}\nExit: {_name(n)}" + "\n----" * (n % TRACE == 0), ""),
    "XES": ("<log>", _xes, "</log>"),
    "Daikon": ("decl-version 2.0\n\n", lambda n: f"{_name(n)}:::ENTER\nthis\n{n // TRACE}\n1\n", ""),
    "strace": ("", _system_call, ""),
    "OTLP": ('{"resourceSpans":[{"scopeSpans":[{"spans":[', _span, "]}]}]}"),
    "Jaeger": ('{"data":[', _jaeger, "]}"),
    "Chrome": ("[", _slice, ""),
    "raw log": ("", _log_line, ""),
    "raw log in JSON": ("", _json_line, ""),
    "raw log in CRI": ("", lambda n: f"2024-01-31T{_clock(n)}.000000001Z stdout F {_log_line(n)}", ""),
    "text by pattern": ("", lambda n: f"{_clock(n)} INFO req={n // TRACE} {_name(n)} took {n} ms", ""),
}
SHAPES: dict[str, Callable[[int], str]] = {
    "one trace": lambda n: f"t,{_name(n)}",
    "traces of five": lambda n: f"t{n // 5},{_name(n)}",
    "interleaved traces": lambda n: f"t{n % 9973},{_name(n)}",
}


def written(path: Path, events: int, before: str, line: Callable[[int], str], after: str) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.write(before)
        file.writelines(f"{line(n)}\n" for n in range(events))
        file.write(after)
    return path


def _inspected(name: str, path: Path, events: int) -> Iterator[Row]:
    options = [f"--pattern={PATTERN}"] * ("pattern" in name)
    what, cost = f"inspect {name}, {events:,} events", triage("inspect", path, *options)
    if name == "XES" and (python := os.environ.get("RUSTXES_PYTHON")):
        peer = process([python, "-c", "import rustxes, sys; rustxes.import_xes(sys.argv[1])", path])
        yield Row(what, cost.cpu, "CPU s", peer.cpu, "rustxes", 1)
        yield Row(what, cost.megabytes, "MB", peer.megabytes, "rustxes", 0.5)
    else:
        yield Row(what, cost.cpu, "CPU s")
        yield Row(what, cost.megabytes, "MB")


def _containers(path: Path, events: int) -> Iterator[Row]:
    import pyarrow.csv
    import pyarrow.parquet
    import xlsxwriter

    table = pyarrow.csv.read_csv(written(path, events, *FORMATS["table with ISO times"]))
    pyarrow.parquet.write_table(table, path)
    yield from _inspected("Parquet", path, events)
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd", "remove_timezone": True}) as book:
        sheet = book.add_worksheet()
        for place, name in enumerate(table.column_names):
            sheet.write_column(0, place, [name, *table[name][: events // 10].to_pylist()])
    yield from _inspected("a workbook", path, events // 10)


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    events = 20_000 if quick else 1_000_000
    path = scratch / "events.xes"  # rustxes goes by the name.
    for name, text in FORMATS.items():
        yield from _inspected(name, written(path, events, *text), events)
    yield from _containers(path, events)
    usual = made_log(scratch, 100_000, 100, 2000) if quick else made_log(scratch, 10_000_000, 500, 100_000)
    cost = triage("inspect", usual)
    yield Row(
        "inspect the generated CSV log",
        cost.cpu,
        "CPU s",
        yardstick(usual),
        "csv module",
        None if quick else 0.7,
    )
    yield Row("inspect the generated CSV log", cost.megabytes, "MB", 500, "budget", 1)
    for name, line in SHAPES.items():
        size = events * (5 if "five" in name else 10)
        cost = triage("inspect", written(path, size, "trace,event\n", line, ""))
        yield Row(f"inspect CSV, {name}, {size:,} events", cost.cpu, "CPU s")
        yield Row(f"inspect CSV, {name}, {size:,} events", cost.megabytes, "MB")
    path.unlink()
