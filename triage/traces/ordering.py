"""The order of a log's rows: by trace, then by time, then by rank, then as in the file."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from triage.arrays import Bools, Ints
from triage.io.input_file import InputFile
from triage.text import counted
from triage.traces.batches import MAYBE_DURATION
from triage.traces.coding import Coded
from triage.traces.log import NONE
from triage.traces.reading import Reading

if TYPE_CHECKING:
    from triage.traces.times import Times

# Below this a number is no Unix time and no date in digits, though it may be one of Excel's.
_SMALL = 10_000_000
_HOUR = 3_600_000_000
_YEAR_1970 = 719_162 * 24 * _HOUR
_EXCELS_DAYS = 25_000, 60_000


def in_order(
    table: pa.Table, trace: Coded, event: Coded, kept: Bools, source: InputFile, reading: Reading
) -> tuple[Ints | None, Ints | None]:
    """Return the kept rows in order, or None if that is every row as it stands, and their `Log.time`."""
    backwards = reading.rows == "newest-first"
    rows = None
    if backwards or not kept.all() or (trace.codes[1:] < trace.codes[:-1]).any():
        # One sort of packed numbers is stable, and many times faster than a stable argsort.
        # The trace is in the high half. The row is in the low half, with its bits flipped to run backwards.
        rows = np.flatnonzero(kept)
        rows ^= backwards * 0xFFFFFFFF
        rows |= trace.codes[kept].astype(np.int64) << 32
        rows.sort()
        rows &= 0xFFFFFFFF
        rows ^= backwards * 0xFFFFFFFF
    if "time" not in table.column_names or table["time"].null_count == len(table) or not kept.any():
        return rows, None
    order, time = _by_time(table, rows, trace.take(rows).codes, event.take(rows).codes, source, reading)
    if order is None:
        return rows, time
    return order if rows is None else rows[order], None if time is None else time[order]


def _by_time(
    table: pa.Table, rows: Ints | None, trace: Ints, event: Ints, source: InputFile, reading: Reading
) -> tuple[Ints | None, Ints | None]:
    """Return the order that the times give to these rows, or None if they have it, and their `Log.time`."""
    from triage.traces import times

    def column(name: str) -> pa.ChunkedArray:
        return table[name] if rows is None else table[name].take(rows)

    written = column("time")
    if not pa.types.is_string(written.type):
        return _sorted(trace, written.to_numpy(), []), _microseconds(written.to_numpy(), "number")
    found = times.parse(written, source, reading)
    if not found.present.any():
        source.note("the time column is empty, so the file's order was kept.")
        return None, None
    unmoved = before = np.arange(len(trace))
    readings = found.readings
    if not found.present.all():
        source.note(
            f"{counted(int((~found.present).sum()), 'row')} without a time stayed behind the row before."
        )
        before = np.maximum.accumulate(
            np.where(found.present | (np.diff(trace, prepend=-1) != 0), unmoved, 0)
        )
        readings = {
            name: np.where(found.present, time, time.min() - 1)[before] for name, time in readings.items()
        }
    time = next(iter(readings.values()))
    if found.kind == "local" and _clocks_went_back(time, trace):
        source.note(
            "the clocks went back an hour, as at the end of summer time, so the file's order was kept."
        )
        return None, None
    ranks, ties = [], "kept the file's order" if reading.rows != "newest-first" else "were turned round"
    if "rank" in table.column_names:
        ranks = [*times.parse(column("rank"), source, Reading()).readings.values()][:1]
    elif not reading.rows and all(
        _newest_first(each, trace, rows, found, source) for each in readings.values()
    ):
        ranks, ties = [-before], "were turned round, as the file is newest first"
    orders = {name: _sorted(trace, each, ranks) for name, each in readings.items()}
    (name, order), *others = ((name, unmoved if order is None else order) for name, order in orders.items())
    for other_name, other in others:
        if (differs := order != other).any():
            first, second = (
                source.quoted(written[int(way[differs.argmax()])].as_py()) for way in (order, other)
            )
            raise source.error(
                f"day and month are ambiguous, and decide whether {first} or {second} comes first; "
                f"add --dates {name} or --dates {other_name}"
            )
    if moved := len(np.unique(trace[order != unmoved])):
        if not reading.time_column and (doubt := _reason_to_doubt(table, found, trace, event, order)):
            raise source.error(
                f"{doubt}; name their column with --time-column to sort by it, "
                "or keep the file's order with --time-column none"
            )
        source.note(f"sorting by time changed the order in {counted(moved, 'trace')}.")
    tied = (np.diff(time[order]) == 0) & (np.diff(trace) == 0) & found.present[order][1:]
    if tied.any() and "rank" not in table.column_names:
        source.note(f"{counted(int(tied.sum()), 'event')} with the time of the one before {ties}.")
    # Where day and month could be swapped, the log more probably covers a few days than a few months.
    moments = _microseconds(
        min(found.readings.values(), key=lambda each: np.ptp(each[found.present])), found.kind
    )
    return order if moved else None, None if moments is None else np.where(found.present, moments, NONE)


def _microseconds(time: NDArray[Any], kind: str) -> Ints | None:
    """Return the times as `Log.time` has them, or None if they are numbers whose unit is unknown."""
    if time.dtype.kind == "M":
        time, kind = time.astype("datetime64[us]").view(np.int64), "date"
    latest = float(time.max())
    if kind == "number":
        # A Unix time shows its unit by its size.
        per_second = next((unit for unit in (1, 10**3, 10**6, 10**9) if 5e8 < latest / unit < 2.2e9), 0)
    else:
        per_second = 10**9 if latest > 3e17 else 10**6
    if not per_second:
        return None
    scaled = time // 1000 if per_second == 10**9 else time * (10**6 // per_second)
    moments: Ints = scaled.astype(np.int64, copy=False) + _YEAR_1970 * (kind != "clock")
    return moments


def _sorted(trace: Ints, time: NDArray[Any], ranks: list[NDArray[Any]]) -> Ints | None:
    if not ranks and ((time[1:] >= time[:-1]) | (trace[1:] != trace[:-1])).all():
        return None
    return np.lexsort([*ranks, time, trace])


def _newest_first(
    time: NDArray[Any], trace: Ints, rows: Ints | None, found: "Times", source: InputFile
) -> bool:
    """Whether the times run backwards, so that rows of one time do too. A few late rows are usual."""
    steps = np.diff(time)[(np.diff(trace) == 0) & found.present[:-1]]
    if (steps != 0).any() or not len(steps) or not found.present.all():
        return bool((steps < 0).sum() > 9 * (steps > 0).sum())
    steps = np.diff(time if rows is None else time[np.argsort(rows)])
    if (steps < 0).sum() > 1 and not (steps > 0).any():
        raise source.error(
            "the traces are listed newest first, and the events of each have one time, so their order is "
            "unknown; add --rows newest-first or --rows oldest-first"
        )
    return False


def _clocks_went_back(time: Ints, trace: Ints) -> bool:
    """Whether the times run backwards only within the hour that a Sunday night in autumn has twice."""
    back = np.flatnonzero((time[1:] < time[:-1]) & (trace[1:] == trace[:-1]))
    earlier, later = (time[at].astype("datetime64[us]") for at in (back, back + 1))
    hour = later.astype("datetime64[h]")
    # The hours count from a Thursday. Europe and North America put their clocks back between these days.
    night = (hour == earlier.astype(hour.dtype)) & np.isin(hour.astype(int) % (7 * 24) - 3 * 24, [1, 2, 3])
    day = (later.astype("datetime64[D]") - later.astype("datetime64[Y]")).astype(int)
    return bool(
        len(back) and (night & (day >= 297) & (day <= 311) & (earlier - later > np.timedelta64(1, "m"))).all()
    )


def _reason_to_doubt(table: pa.Table, found: "Times", trace: Ints, event: Ints, order: Ints) -> str | None:
    """Why a column that was only guessed may not tell the order."""
    time = next(iter(found.readings.values()))
    within = np.diff(trace) == 0
    steps = np.diff(time)[within]
    backwards = not (steps > 0).any()
    newest_first = backwards and (steps < 0).sum() > 1
    if found.kind == "clock" and not (newest_first and steps.min() > -6 * _HOUR):
        return "the times have no date and run backwards, perhaps past midnight or as durations"
    if found.kind == "local" and not newest_first and _falls_back_at_noon(time, within):
        return "the times run backwards after noon, perhaps as they lack AM and PM"
    least, most = time[found.present].min(), time.max()
    small = (
        found.kind == "number" and least < _SMALL and not _EXCELS_DAYS[0] < least <= most < _EXCELS_DAYS[1]
    )
    if not small or backwards or MAYBE_DURATION not in (table.schema.metadata or {}):
        return None
    # True times make traces more alike, and so leave fewer different pairs of neighbours.
    as_written, as_sorted = (
        len(np.unique((e[:-1].astype(np.int64) << 32 | e[1:])[within])) for e in (event, event[order])
    )
    alike = as_written <= min(within.sum(), len(np.unique(event)) ** 2) / 2
    if (alike and as_sorted > as_written) or ((time % 1).any() and as_sorted >= as_written):
        return "the times are numbers that jump about, perhaps durations"
    return None


def _falls_back_at_noon(time: Ints, within: Bools) -> bool:
    """Whether all clocks are from 1:00 to 12:59, and one drops to the small hours of the same day."""
    clock = time % (24 * _HOUR)
    drops = (clock[1:] < 6 * _HOUR) & (np.diff(clock) == np.diff(time)) & (np.diff(clock) < -6 * _HOUR)
    return bool(_HOUR <= clock.min() <= clock.max() < 13 * _HOUR and (drops & within).any())
