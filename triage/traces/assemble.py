"""From a reader's rows to a log: filtered, grouped by trace, in time order, and coded."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from triage.arrays import Bools, Ints, numbering
from triage.io.delimited import TOTAL
from triage.io.input_file import InputFile
from triage.traces import names
from triage.traces.coding import Coded
from triage.traces.cuts import CUTS, unseen_ends
from triage.traces.log import NONE, Log, Result
from triage.traces.marks import with_language, with_marks
from triage.traces.ordering import in_order
from triage.traces.reading import Reading
from triage.traces.running import with_cut_traces

_RESULTS = {result.name.lower(): result for result in Result if result is not Result.OBJECT}
_COUNT = re.compile(r"=.*|:?-+:?|(?:count\W*)?\d[\d., ]*(?:rows|events|records|items)?", re.IGNORECASE)
_TOTAL = re.compile(rf"(?:.+ )?{TOTAL}|:-+:?|--+:?")
_MANY_ROWS = 500_000
_MAX_DEPTH = 1_000_000


def assemble(table: pa.Table, source: InputFile, reading: Reading) -> Log:
    columns = {
        name: Coded.of(table[name]) for name in table.column_names if pa.types.is_dictionary(table[name].type)
    }
    table = table.drop_columns([*columns])
    if len(table) > _MANY_ROWS:
        pa.default_memory_pool().release_unused()
    columns["event"] = columns["event"].renamed(names.steady)
    trace, event = columns["trace"], columns["event"]
    # Before any row is left out, since it may carry the mark for its whole trace or object.
    unseen = _unseen(columns, source)
    if "lifecycle" in columns:
        stage = columns["lifecycle"].renamed(lambda name: names.steady(name).lower())
        event = columns["event"] = event.paired(stage, names.staged)
    if reading.spellings:
        other = names.respellings(event.values, reading.spellings)
        event = columns["event"] = event.renamed(lambda name: other.get(name, name))
    kept = _has_trace_and_event(trace, event, columns.get("cut"), source) & _passes_filters(event, reading)
    kept[_rows_of_totals(table, trace, event, source)] = False
    if not kept.any() and not reading.include and not reading.exclude:
        raise source.error("holds no row with both a trace id and an event name")
    rows, time = in_order(table, trace, event, kept, source, reading)
    columns = {name: column.take(rows) for name, column in columns.items()}
    trace, event = columns["trace"], columns["event"]
    event = event.onto(sorted(event.used()))
    starts = np.flatnonzero(trace.codes[1:] != trace.codes[:-1]) + 1
    starts = np.concatenate([[0], starts, [len(event.codes)]]) if len(event.codes) else np.zeros(1, np.int64)
    log = Log(
        names=event.values,
        event=event.codes,
        starts=starts,
        trace_names=[trace.values[code] for code in trace.codes[starts[:-1]].tolist()],
        unseen=unseen if unseen is None or rows is None else unseen[rows],
        time=time,
        **_optional_columns({name: column for name, column in columns.items() if column.values}, source),
    )
    if (marked := columns.get("marks")) and marked.values:
        log = with_marks(log, marked.codes, marked.values)
    return with_cut_traces(with_language(log))


def _has_trace_and_event(trace: Coded, event: Coded, cut: Coded | None, source: InputFile) -> Bools:
    """The rows with both a trace and an event. Those with neither are spacing, and get no note."""
    traced, named = trace.codes != NONE, event.codes != NONE
    unmarked = cut.codes == NONE if cut else True
    for lacking, what in ((traced & ~named & unmarked, "an event name"), (named & ~traced, "a trace id")):
        if count := int(np.count_nonzero(lacking)):
            first = int(lacking.argmax())
            other = trace.values[trace.codes[first]] if traced[first] else event.values[event.codes[first]]
            source.left_out(count, "row", f"without {what}, such as that of {source.quoted(other)}")
    complete: Bools = traced & named
    return complete


def _rows_of_totals(table: pa.Table, trace: Coded, event: Coded, source: InputFile) -> Ints:
    """Rows with a word such as Total and a count in place of an event, and the dashes below a header."""
    counts = np.array([bool(_COUNT.fullmatch(name)) for name in event.values] + [False])
    words = np.array([bool(_TOTAL.fullmatch(name)) for name in event.values] + [False])
    if not (counts | words).any():
        return np.zeros(0, int)
    rows = np.flatnonzero((counts | words)[event.codes] & (trace.codes != NONE))
    ids, events = trace.codes[rows], event.codes[rows]
    total = np.isin(ids, [code for code in np.unique(ids).tolist() if _TOTAL.fullmatch(trace.values[code])])
    if "time" in table.column_names and table["time"][0].as_py():
        # Among events with times, a subtotal has none, and a total in any language has a trace to itself.
        alone = np.bincount(trace.codes + 1)[ids + 1] == 1
        total |= ~table["time"].take(rows).to_numpy().astype(bool) & (words[events] | alone)
    source.left_out(int(total.sum()), "row", "of totals or dashes")
    return rows[total]


def _passes_filters(event: Coded, reading: Reading) -> Bools | bool:
    return event.mapped(reading.keeps, np.int8) > 0 if reading.include or reading.exclude else True


def _optional_columns(columns: dict[str, Coded], source: InputFile) -> dict[str, Any]:
    """The log's optional columns."""

    def depth(text: str) -> int:
        digits = text.removesuffix(".0") or "0"
        if not digits.isdecimal() or len(digits) > 9 or int(digits) > _MAX_DEPTH:
            raise source.error(
                f"the depth {source.quoted(text)} is not a whole number from 0 to {_MAX_DEPTH:,}"
            )
        return int(digits)

    details: dict[str, Any] = {}
    if objects := columns.get("object"):
        details["object"] = objects.codes
    if arguments := columns.get("argument"):
        given, own = arguments.codes.astype(np.int64), objects.codes + 1 if objects else 0
        on_object = np.unique(given << 32 | own, return_inverse=True)[1].astype(np.int32)
        details["argument"] = np.where(given == NONE, NONE, on_object)
    if threads := columns.get("thread"):
        details["thread"] = np.where(threads.codes == NONE, len(threads.values), threads.codes)
    if depths := columns.get("depth"):
        details["depth"] = depths.mapped(depth)
    for name in ("site", "holder", "way", "condition"):
        if texts := columns.get(name):
            details |= {name: texts.codes, f"{name}s": texts.values}
    if classes := columns.get("class"):
        details |= {"lineage": classes.codes, "lineages": classes.values}
    numbers = numbering(objects.values if objects else [])

    def number(name: str) -> int:
        """Return an object's number. An owner or a result may have no event of its own."""
        return numbers.setdefault(name, len(numbers))

    if objects and (owners := columns.get("owner")):
        details["owner"] = owners.mapped(lambda text: number(text) if text else NONE)
    if results := columns.get("result"):
        details["result"] = results.mapped(_result, np.int8)
        details["returned"] = results.mapped(lambda text: number(text[1:]) if text.startswith("@") else NONE)
    return details


def _result(text: str) -> int:
    if text.startswith("@"):
        return Result.OBJECT
    return _RESULTS.get(text.lower(), Result.VALUE if text else Result.UNKNOWN)


def _unseen(columns: dict[str, Coded], source: InputFile) -> Ints | None:
    """Each row's `Unseen` bits, from the `cut` column of any row of its trace or object."""

    def marks(text: str) -> int:
        words = set(text.lower().split())
        if not words <= CUTS.keys():
            raise source.error(
                f"the cut column holds {source.quoted(text)}, and takes only {', '.join(CUTS)}"
            )
        return sum(CUTS[word] for word in words)

    if "cut" not in columns or not columns["cut"].values:
        return None
    objects = columns["object"].codes if "object" in columns else None
    return unseen_ends(columns["cut"].mapped(marks, np.int8), columns["trace"].codes, objects)
