"""Spans in the order in which they happened, where their parents know better than their clocks."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from triage.arrays import Bools, Ints
from triage.io.input_file import InputFile
from triage.text import counted
from triage.traces.batches import cut_rows
from triage.traces.coding import Coded

UNKNOWN, INNER, CLIENT, SERVER, CONSUMER = range(5)
"""A span's kind. The last two begin a service's work, so their parents may be recorded elsewhere."""
_MILLISECOND = 1_000_000
_NEVER = np.iinfo(np.int64).max
_MAX_SHARING = 20
"""So many spans with one id are compared with a fragment."""


class _Spans(NamedTuple):
    """Columns that are changed in place. An unknown start is 0, and an unknown code or parent is -1."""

    start: Ints
    end: Ints
    kind: Ints
    event: Ints
    service: Ints
    above: Ints
    orphan: Bools


def nested(table: pa.Table, source: InputFile) -> pa.Table:
    """Each span once, in order and with its depth. It takes all files, as a parent can be in another."""
    trace, event, service = (Coded.of(table[name]) for name in ("trace", "event", "service"))
    event, service = (Coded(each.codes.copy(), each.values) for each in (event, service))
    start, end, kind = (table[name].to_numpy().copy() for name in ("time", "end", "kind"))
    own, above, orphan = _relatives(table, trace.codes)
    spans = _Spans(start, end, kind, event.codes, service.codes, above, orphan)
    fresh = _merge_fragments(spans, own)
    above[_in_circles(above)] = -1
    depth = _path_sums((above >= 0).astype(np.int32), above)
    _fill_starts(spans, trace.codes, depth, fresh)
    time, skewed = _corrected(spans, trace.codes, depth)
    if moved := int((skewed & fresh).sum()):
        source.note(f"moved {counted(moved, 'span')} into the time of the client, as the clocks are skewed.")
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
    ordered = {
        "trace": trace.take(rows).as_arrow(),
        "event": event.take(rows).as_arrow(),
        "time": time[rows],
        "depth": Coded.of_numbers(depth[rows]).as_arrow(),
    }
    cuts = ((name, "trace-start trace-end") for name in _unfinished(trace, orphan & fresh, kind, source))
    return pa.concat_tables([pa.table(ordered), *filter(len, [cut_rows(cuts)])], promote_options="default")


def _relatives(table: pa.Table, trace: Ints) -> tuple[Ints, Ints, Bools]:
    """The first row with each span's id, that with its parent's, and whether a parent is named but absent."""
    ids = pa.chunked_array(table["span"].chunks + table["parent"].chunks).dictionary_encode()
    codes = np.concatenate([chunk.indices.fill_null(-1).to_numpy() for chunk in ids.chunks])
    keys = np.tile(trace, 2).astype(np.int64) << 32 | codes
    rows = np.argsort(keys[: len(trace)], kind="stable")
    found = rows[keys[rows].searchsorted(keys) % len(rows)]
    own, above = np.split(np.where((keys[found] == keys) & (codes >= 0), found, -1).astype(np.int32), 2)
    return own, above, (above < 0) & (codes[len(trace) :] >= 0)


def _merge_fragments(spans: _Spans, own: Ints) -> Bools:
    """Make one span of the rows that repeat or complete it, and return which rows are left.

    A client and its server can also share an id. The server then goes below the client.
    """
    start, end, kind, event, service, above, orphan = (column.data for column in spans)
    fresh, groups, clients = np.ones(len(own), bool), defaultdict(list), dict[int, int]()
    for row in np.flatnonzero((own >= 0) & (own != np.arange(len(own)))).tolist():
        groups[int(own[row])].append(row)

    def completes(row: int, other: int) -> bool:
        differs = start[row] and (start[row] != start[other] or event[row] not in (event[other], -1))
        elsewhere = service[row] != service[other] and min(service[row], service[other]) >= 0
        return not (differs or elsewhere or (kind[row] and kind[other] and kind[row] != kind[other]))

    for first, others in groups.items():
        kept: list[int] = []
        for row in sorted([first, *others], key=lambda row: (not start[row], event[row] < 0)):
            if (same := next((one for one in kept[:_MAX_SHARING] if completes(row, one)), None)) is None:
                kept.append(row)
                continue
            fresh[row], orphan[same] = False, orphan[same] or orphan[row]
            end[same], kind[same] = max(end[same], end[row]), kind[same] or kind[row]
            for column in event, service, above:
                column[same] = column[row] if column[same] < 0 else column[same]
        if (client := next((row for row in kept if kind[row] != SERVER), None)) is not None:
            clients |= {row: client for row in kept if kind[row] == SERVER}
        groups[first] = sorted(kept, key=lambda row: kind[row] != SERVER)[:_MAX_SHARING]
    for row in np.flatnonzero(np.isin(spans.above, [*groups])).tolist():
        halves = groups[above[row]]
        above[row] = next((half for half in halves if service[half] == service[row]), halves[0])
    for server, client in clients.items():
        above[server], orphan[server] = client, False
    spans.above[~fresh] = -1
    return fresh


def _fill_starts(spans: _Spans, trace: Ints, depth: Ints, fresh: Bools) -> None:
    """Start a span that has no start with its first child, or else behind the sibling listed before it."""
    start, end, above = spans.start, spans.end, spans.above
    if not (missing := (start == 0) & fresh).any():
        return
    earliest = np.where(start > 0, start, np.where(end > 0, end, _NEVER))
    for rows, ancestors in _leaps(above):
        np.minimum.at(earliest, ancestors, earliest[rows])
    start[missing] = earliest[missing] % _NEVER
    families = np.flatnonzero(fresh & np.isin(trace, trace[missing]))
    families = families[np.lexsort([trace[families], above[families], depth[families]])]
    for before, row in pairwise([-1, *families.tolist()]):
        if not start[row] and before >= 0 and (above[before], trace[before]) == (above[row], trace[row]):
            start[row] = max(start[before], end[before])
        elif not start[row] and above[row] >= 0:
            start[row] = start[above[row]]
    np.maximum(end, start, out=end, where=missing)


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


def _corrected(spans: _Spans, trace: Ints, depth: Ints) -> tuple[Ints, Bools]:
    """Return each span's time, which is never before its parent's, and which spans have a skewed clock.

    Only a server that lies outside the client that waited for it shows a skew. Its service's spans below it
    share its clock, and move with it.
    """
    start, end, kind, _, service, above, _ = spans
    remote = service != service[above]
    called = remote & (kind[above] == CLIENT) & np.isin(kind, (SERVER, UNKNOWN))
    awaited = called & (kind == SERVER) & (end > start) & (end - start <= end[above] - start[above])
    misfit = (above >= 0) & ((start < start[above]) | (awaited & (start > end[above])))
    rows = np.flatnonzero(np.isin(trace, trace[misfit]) & (above >= 0))
    rows = rows[np.argsort(depth[rows], kind="stable")]
    parents, skews, times = above[rows], np.zeros(len(start), np.int64), start.copy()
    skew, time = skews.data, times.data
    facts = rows, parents, (end - start)[parents], remote[rows], called[rows], awaited[rows]
    for row, parent, waited, other_clock, is_called, must_fit in zip(*(f.data for f in facts), strict=True):
        gap = time[row] - time[parent]
        if is_called and (gap < 0 or (must_fit and gap > waited)):
            skew[row] = -gap
        elif not other_clock:
            skew[row] = skew[parent]
        time[row] = max(time[row] + skew[row], time[parent])
    return times, skews != 0


def _unfinished(trace: Coded, orphan: Bools, kind: Ints, source: InputFile) -> list[str]:
    """Return the traces that lack an inner span's parent, which is written only when it ends."""
    lacking = np.unique(trace.codes[orphan & (kind <= CLIENT)])
    if len(lacking) == len(trace.values):
        # Then spans of no known kind are more likely to be one service's share of each trace.
        lacking = np.unique(trace.codes[orphan & np.isin(kind, (INNER, CLIENT))])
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
