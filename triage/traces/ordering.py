"""The order of a log's rows: by trace, then by time, then by rank, then as in the file."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from triage.arrays import Bools, Ints
from triage.io.input_file import InputFile
from triage.text import counted
from triage.traces.coding import Coded
from triage.traces.reading import Reading


def in_order(table: pa.Table, trace: Coded, kept: Bools, source: InputFile, reading: Reading) -> Ints | None:
    """The kept rows in order, or None if that is every row as it stands."""
    timed = "time" in table.column_names and kept.any()
    if not timed and kept.all() and (trace.codes[1:] >= trace.codes[:-1]).all():
        return None
    rows = np.flatnonzero(kept)
    # One sort of packed numbers is stable, and many times faster than a stable argsort.
    rows |= trace.codes[kept].astype(np.int64) << 32
    rows.sort()
    rows &= 0xFFFFFFFF
    return rows[_by_time(table, rows, trace.take(rows), source, reading)] if timed else rows


def _by_time(table: pa.Table, rows: Ints, trace: Coded, source: InputFile, reading: Reading) -> Ints:
    from triage.traces import times

    ranks = []
    if "rank" in table.column_names:
        ranks = [*times.parse(table["rank"].take(rows).cast(pa.string()), source, None)[0].values()][:1]
    written = table["time"].take(rows)
    if not pa.types.is_string(written.type):
        return _sorted(trace.codes, written.fill_null(0).to_numpy(), ranks)
    readings, timed = times.parse(written, source, reading.dates)
    unmoved = np.arange(len(rows))
    if not timed.any():
        source.note("the time column is empty, so the file's order was kept.")
        return unmoved
    if not timed.all():
        source.note(f"{counted(int((~timed).sum()), 'row')} without a time stayed behind the row before.")
        anchors = timed | np.concatenate([[True], trace.codes[1:] != trace.codes[:-1]])
        before = np.maximum.accumulate(np.where(anchors, unmoved, 0))
        readings = {name: np.where(timed, time, time.min() - 1)[before] for name, time in readings.items()}
    orders = {name: _sorted(trace.codes, time, ranks) for name, time in readings.items()}
    (name, order), *others = orders.items()
    for other_name, other in others:
        if (differs := order != other).any():
            first, second = (written[int(way[differs.argmax()])].as_py() for way in (order, other))
            raise source.error(
                f"day and month are ambiguous, and decide whether '{first}' or '{second}' comes first; "
                f"add --dates {name} or --dates {other_name}"
            )
    if moved := len(np.unique(trace.codes[order != unmoved])):
        if name == times.DATELESS and not reading.time_column:
            raise source.error(
                "the times have no date and run backwards, perhaps past midnight; name their column with "
                "--time-column to sort by it, or keep the file's order with --time-column none"
            )
        source.note(f"sorting by time changed the order in {counted(moved, 'trace')}.")
    time = readings[name][order]
    if not ranks and (
        ties := int(((time[1:] == time[:-1]) & (np.diff(trace.codes) == 0) & timed[order][1:]).sum())
    ):
        source.note(f"{counted(ties, 'event')} with the time of the one before kept the file's order.")
    return order


def _sorted(trace: Ints, time: NDArray[Any], ranks: list[NDArray[Any]]) -> Ints:
    if not ranks and ((time[1:] >= time[:-1]) | (trace[1:] != trace[:-1])).all():
        return np.arange(len(trace))
    return np.lexsort([*ranks, time, trace])
