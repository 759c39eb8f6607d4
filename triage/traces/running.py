"""Finding the traces that were still running when a log ended, or had begun before it started."""

from dataclasses import replace

import numpy as np

from triage.traces.log import FEWEST_SESSIONS, NONE, Log, Unseen

_PAUSES = 200_000
"""About so many pauses are looked at."""
_LONG, _MARGIN = 0.99, 2
"""A pause is usual up to `_MARGIN` times this quantile of those beside the same event."""


def with_cut_traces(log: Log) -> Log:
    """Mark each trace whose silence, between its last event and the log's end, is only a usual pause.

    The same goes for its first event and the log's start. A log that marks its own cuts stays as it is.
    """
    if log.time is None or log.unseen is not None or log.depth is not None or log.traces < FEWEST_SESSIONS:
        return log
    time, first, last = log.time, log.starts[:-1], log.starts[1:] - 1
    start, end = time[time != NONE].min(), time.max()
    # Traces that all start at once are separate runs, each with its own clock.
    if 2 * (time[first] == start).sum() > log.traces:
        return log
    before = np.arange(len(log) - 1)
    if len(before) > _PAUSES:
        before = np.random.default_rng(0).choice(before, _PAUSES)
    before = before[~np.isin(before, last) & (time[before] != NONE) & (time[before + 1] != NONE)]
    pauses = time[before + 1] - time[before]
    tick = pauses[pauses > 0].min() if pauses.any() else 0
    cuts = np.zeros(log.traces, np.int8)
    for cut, edge, beside, silence in (
        (Unseen.END, last, log.event[before], end - time[last]),
        (Unseen.START, first, log.event[before + 1], time[first] - start),
    ):
        events, begins, counts = np.unique(np.sort(beside), return_index=True, return_counts=True)
        usual = np.full(len(log.names), -1)
        long = pauses[np.lexsort((pauses, beside))][begins + (_LONG * counts).astype(int)]
        usual[events] = _MARGIN * np.maximum(long, tick)
        cuts[(silence <= usual[log.event[edge]]) & (time[edge] != NONE)] |= cut.value
    return replace(log, unseen=np.repeat(cuts, np.diff(log.starts))) if cuts.any() else log
