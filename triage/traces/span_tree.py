"""Spans in the order in which they happened, where their parents know better than their clocks."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from triage.arrays import Bools, Ints
from triage.io.input_file import InputFile
from triage.text import counted
from triage.traces.batches import coded, coded_numbers, cut_rows
from triage.traces.coding import Coded

UNKNOWN, INNER, SERVER, CONSUMER = range(4)
"""A span's kind. The last two begin a service's work, so their parents may be recorded elsewhere."""
_MILLISECOND = 1_000_000


def nested(table: pa.Table, source: InputFile) -> pa.Table:
    """Each span once, in order and with its depth. It takes all files, as a parent can be in another."""
    trace, event, service = (Coded.of(table[name]) for name in ("trace", "event", "service"))
    start, end, kind = (table[name].to_numpy() for name in ("time", "end", "kind"))
    own, above, orphan = _relatives(table, trace.codes)
    # A client's and a server's span can share an id, but not their start and name too.
    fresh = (
        (own < 0) | (own == np.arange(len(own))) | (start != start[own]) | (event.codes != event.codes[own])
    )
    above[_in_circles(above)] = -1
    depth = _path_sums((above >= 0).astype(np.int32), above)
    time = start + _skews(start, end, kind, above, service.codes, trace.codes, depth)
    if moved := int((time != start).sum()):
        source.note(f"moved {counted(moved, 'span')} into the time of the parent, as the clocks are skewed.")
    # A start in whole milliseconds is rounded, and the end that is counted from it is no more exact.
    ended = np.where(start % _MILLISECOND == 0, end - end % _MILLISECOND, end)
    leaves = _first_leaves(above)
    rank = _depth_first(
        np.lexsort([np.where(own < 0, leaves, leaves[own]), ended, start, time, above]), above
    )
    rows = np.lexsort([rank, time, trace.codes])
    rows = rows[fresh[rows]]
    source.left_out(len(own) - len(rows), "repeated span")
    _note_shared_names(event, service, source)
    spans = {
        "trace": coded(trace.codes[rows], trace.values),
        "event": coded(event.codes[rows], event.values),
        "time": time[rows],
        "depth": coded_numbers(depth[rows]),
    }
    cuts = ((name, "trace-start trace-end") for name in _unfinished(trace, orphan, kind, source))
    return pa.concat_tables([pa.table(spans), *filter(len, [cut_rows(cuts)])], promote_options="default")


def _relatives(table: pa.Table, trace: Ints) -> tuple[Ints, Ints, Bools]:
    """The first row with each span's id, that with its parent's, and whether a parent is named but absent."""
    ids = pa.chunked_array(table["span"].chunks + table["parent"].chunks).dictionary_encode()
    codes = np.concatenate([chunk.indices.fill_null(-1).to_numpy() for chunk in ids.chunks])
    keys = np.tile(trace, 2).astype(np.int64) << 32 | codes
    rows = np.argsort(keys[: len(trace)], kind="stable")
    found = rows[keys[rows].searchsorted(keys) % len(rows)]
    own, above = np.split(np.where((keys[found] == keys) & (codes >= 0), found, -1).astype(np.int32), 2)
    return own, above, (above < 0) & (codes[len(trace) :] >= 0)


def _leaps(above: Ints) -> Iterator[tuple[Ints, Ints]]:
    """The spans that have an ancestor 1, 2, 4, ... levels up, with those ancestors."""
    above = above.copy()
    for _ in range(len(above).bit_length() + 1):
        if len(rows := np.flatnonzero(above >= 0)):
            yield rows, above[rows]
            above[rows] = above[above[rows]]


def _in_circles(above: Ints) -> Ints:
    """The spans that are their own ancestors: only a circle is left after the longest leap."""
    circles = [far for leap, (_, far) in enumerate(_leaps(above)) if leap == len(above).bit_length()]
    return circles[0] if circles else above[:0]


def _path_sums(values: Ints, above: Ints) -> Ints:
    """Each span's value plus those of all its ancestors, in place."""
    for rows, ancestors in _leaps(above):
        values[rows] += values[ancestors]
    return values


def _first_leaves(above: Ints) -> Ints:
    """The first row without children at or below each span.

    Exporters list spans as they end, but library by library, so a span's own row says less than its leaves'.
    """
    first = np.arange(len(above))
    first[above[above >= 0]] = len(above)
    for rows, ancestors in _leaps(above):
        np.minimum.at(first, ancestors, first[rows])
    return first


def _depth_first(siblings: Ints, above: Ints) -> Ints:
    """Each span's place in a walk of the tree. `siblings` lists the spans by parent, each family in order."""
    size = np.ones(len(above), np.int64)
    for rows, ancestors in _leaps(above):
        size += np.bincount(ancestors, size[rows], len(size)).astype(np.int64)
    before = size[siblings].cumsum() - size[siblings]
    eldest = np.diff(above[siblings], prepend=-2) != 0
    size[siblings] = 1 + before - np.maximum.accumulate(before * eldest)
    return _path_sums(size, above)


def _skews(start: Ints, end: Ints, kind: Ints, above: Ints, service: Ints, trace: Ints, depth: Ints) -> Ints:
    """How far to move each span, so that none starts before its parent, and no server after its client ended.

    A span moves with its parent while they share a service, and so a clock.
    """
    remote = service != service[above]
    awaited = remote & (kind == SERVER) & (end[above] > start[above])
    misfit = (above >= 0) & ((start < start[above]) | (awaited & (start > end[above])))
    rows = np.flatnonzero(np.isin(trace, trace[misfit]) & (above >= 0))
    rows = rows[np.argsort(depth[rows], kind="stable")]
    parents, skews = above[rows], np.zeros(len(start), np.int64)
    skew = skews.data
    gaps = start[parents] - start[rows], end[parents] - start[rows]
    facts = rows, parents, *gaps, remote[rows], awaited[rows]
    for row, parent, to_start, to_end, other_clock, must_fit in zip(*(f.data for f in facts), strict=True):
        usual = 0 if other_clock else skew[parent]
        fits = usual >= skew[parent] + to_start and not (must_fit and usual > skew[parent] + to_end)
        skew[row] = usual if fits else skew[parent] + to_start
    return skews


def _unfinished(trace: Coded, orphan: Bools, kind: Ints, source: InputFile) -> list[str]:
    """A span is written when it ends, so a trace that was still running lacks the parent of an inner span."""
    lacking = np.unique(trace.codes[orphan & (kind <= INNER)])
    if len(lacking) == len(trace.values):
        # Then spans of no known kind are more likely to be one service's share of each trace.
        lacking = np.unique(trace.codes[orphan & (kind == INNER)])
    cut = [trace.values[code] for code in lacking[lacking >= 0]]
    if cut:
        source.note(f"{counted(len(cut), 'trace')} lacked a parent span, and counted as seen only in part.")
    return cut


def _note_shared_names(event: Coded, service: Coded, source: InputFile) -> None:
    last = np.zeros(len(event.values) + 1, np.int32)
    last[event.codes] = service.codes
    if (shared := (last[event.codes] != service.codes) & (event.codes >= 0)).any():
        name = event.values[event.codes[shared.argmax()]][:60]
        source.note(f"several services have a span '{name}'; --event-column service tells them apart.")
