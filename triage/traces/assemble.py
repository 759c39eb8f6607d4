"""From a reader's rows to a log: filtered, grouped by trace, in time order, and coded."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pyarrow as pa

from triage.arrays import Bools, Ints
from triage.io.input_file import InputFile
from triage.traces.coding import Coded
from triage.traces.log import NONE, Log, Result, Unseen
from triage.traces.ordering import in_order
from triage.traces.reading import Reading

_RESULTS = {result.name.lower(): result for result in Result if result is not Result.OBJECT}
_CUTS = {"trace-start": 1, "trace-end": 2, "object-start": 4, "object-end": 8}
_MAX_DEPTH = 1_000_000


def assemble(table: pa.Table, source: InputFile, reading: Reading) -> Log:
    columns = {
        name: Coded.of(table[name]) for name in table.column_names if pa.types.is_dictionary(table[name].type)
    }
    columns["event"] = columns["event"].renamed(_as_it_looks)
    trace, event = columns["trace"], columns["event"]
    # Before any row is left out, since it may carry the mark for its whole trace or object.
    unseen = _unseen(columns, source)
    if "lifecycle" in columns:
        stage = columns["lifecycle"].renamed(lambda name: _as_it_looks(name).lower())
        event = columns["event"] = _with_lifecycle(event, stage)
    kept = _complete(trace, event, columns.get("cut"), source) & _wanted(event, reading)
    if not kept.any() and not reading.include and not reading.exclude:
        raise source.error("holds no row with both a trace id and an event name")
    rows = in_order(table, trace, kept, source, reading)
    columns = {name: column.take(rows) for name, column in columns.items()}
    trace, event = columns["trace"], columns["event"]
    event = event.onto(sorted(event.used()))
    starts = np.flatnonzero(trace.codes[1:] != trace.codes[:-1]) + 1
    starts = np.concatenate([[0], starts, [len(event.codes)]]) if len(event.codes) else np.zeros(1, np.int64)
    return Log(
        names=event.values,
        event=event.codes,
        starts=starts,
        trace_names=[trace.values[code] for code in trace.codes[starts[:-1]].tolist()],
        unseen=unseen if unseen is None or rows is None else unseen[rows],
        **_details({name: column for name, column in columns.items() if column.values}, source),
    )


def _as_it_looks(name: str) -> str:
    """Names that look the same are the same."""
    return unicodedata.normalize("NFC", name).replace("\xa0", " ")


def _with_lifecycle(event: Coded, lifecycle: Coded) -> Coded:
    """Names such as `review+start`, for the activities that have more than one lifecycle value."""
    width = len(lifecycle.values) + 1
    used, codes = np.unique(event.codes.astype(np.int64) * width + lifecycle.codes + 1, return_inverse=True)
    pairs = [divmod(pair, width) for pair in used.tolist()]
    stages = Counter(code for code, stage in pairs if stage)
    names = [
        ""
        if code == NONE
        else event.values[code] + (f"+{lifecycle.values[stage - 1]}" if stage and stages[code] > 1 else "")
        for code, stage in pairs
    ]
    return Coded(codes, names).onto(sorted({*names} - {""}))


def _complete(trace: Coded, event: Coded, cut: Coded | None, source: InputFile) -> Bools:
    """The rows with both a trace and an event. Those with neither are spacing, and get no note."""
    traced, named = trace.codes != NONE, event.codes != NONE
    unmarked = cut.codes == NONE if cut else True
    for lacking, what in ((traced & ~named & unmarked, "an event name"), (named & ~traced, "a trace id")):
        if count := int(np.count_nonzero(lacking)):
            first = int(lacking.argmax())
            other = trace.values[trace.codes[first]] if traced[first] else event.values[event.codes[first]]
            source.left_out(count, "row", f"without {what}, such as that of '{other[:60]}'")
    complete: Bools = traced & named
    return complete


def _wanted(event: Coded, reading: Reading) -> Bools | bool:
    def matches(name: str, patterns: Sequence[str]) -> bool:
        # Brackets are common in the names of methods, so only * and ? are special.
        return any(fnmatchcase(name, pattern.replace("[", "[[]")) for pattern in patterns)

    def wanted(name: str) -> bool:
        return matches(name, reading.include or ["*"]) and not matches(name, reading.exclude)

    return event.mapped(wanted, np.int8) > 0 if reading.include or reading.exclude else True


def _details(columns: dict[str, Coded], source: InputFile) -> dict[str, Any]:
    """The log's optional columns."""

    def depth(text: str) -> int:
        digits = text.removesuffix(".0") or "0"
        if not digits.isdecimal() or len(digits) > 9 or int(digits) > _MAX_DEPTH:
            raise source.error(f"the depth '{text[:40]}' is not a whole number from 0 to {_MAX_DEPTH:,}")
        return int(digits)

    details: dict[str, Any] = {}
    if objects := columns.get("object"):
        details["object"] = objects.codes
    if threads := columns.get("thread"):
        details["thread"] = np.where(threads.codes == NONE, len(threads.values), threads.codes)
    if depths := columns.get("depth"):
        details["depth"] = depths.mapped(depth)
    if sites := columns.get("site"):
        details |= {"site": sites.codes, "sites": sites.values}
    if objects and (classes := columns.get("class")):
        details |= {"lineage": classes.codes, "lineages": classes.values}
    numbers = {name: number for number, name in enumerate(objects.values if objects else [])}
    if objects and (owners := columns.get("owner")):
        details["owner"] = owners.mapped(
            lambda text: numbers.setdefault(text, len(numbers)) if text else NONE
        )
    if results := columns.get("result"):
        details["result"] = results.mapped(_result, np.int8)
        details["returned"] = results.mapped(
            lambda text: numbers.setdefault(text[1:], len(numbers)) if text.startswith("@") else NONE
        )
    return details


def _result(text: str) -> int:
    if text.startswith("@"):
        return Result.OBJECT
    return _RESULTS.get(text.lower(), Result.VALUE if text else Result.UNKNOWN)


def _unseen(columns: dict[str, Coded], source: InputFile) -> Ints | None:
    def marks(text: str) -> int:
        words = set(text.lower().split())
        if not words <= _CUTS.keys():
            raise source.error(f"the cut column holds '{text[:40]}', and takes only {', '.join(_CUTS)}")
        return sum(_CUTS[word] for word in words)

    if "cut" not in columns or not columns["cut"].values:
        return None
    marked = columns["cut"].mapped(marks, np.int8)
    trace = columns["trace"].codes
    unseen = np.zeros(len(trace), np.int8)
    for end, word in ((Unseen.START, "start"), (Unseen.END, "end")):
        cut = np.isin(trace, trace[marked & _CUTS[f"trace-{word}"] > 0])
        if objects := columns.get("object"):
            unit = trace.astype(np.int64) << 32 | objects.codes.astype(np.uint32)
            cut |= np.isin(unit, unit[(marked & _CUTS[f"object-{word}"] > 0) & (objects.codes != NONE)])
        unseen[cut] |= int(end)
    return unseen
