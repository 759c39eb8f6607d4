"""Evidence from calls: what they return, and how they nest. It is unknown in a log that does not say."""

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Ints, Reason, count_in, share
from triage.evidence.subject import Subject
from triage.mining.counts import count_units
from triage.mining.units import grouped
from triage.rules.index import traces
from triage.rules.nesting import callers
from triage.traces.log import NONE, Log, Result

DEEPEST = 16
"""A call counts as nested in this many of its callers."""
_RESULTS = ("first_void", "then_void", "first_boolean", "then_boolean")
_NESTING = ("nested", "siblings", "siblings_adjacent", "deeper")
WEIGHED: dict[str, dict[str, float]] = {}
REASONS = [
    Reason("one caller makes both calls", "siblings", 1, {"siblings": 0, "siblings_adjacent": 0}),
    Reason("{then} is called inside {first}", "nested", 0.5, {"nested": 0}, against=True),
]


def columns(subject: Subject, known: Evidence) -> dict[str, Floats]:
    # Whether order matters is judged mostly by nesting, so that question gets the larger sample.
    log = subject.tally.sample if subject.asks_order.any() else subject.tally.glimpse
    first, then = subject.expected
    found: dict[str, Floats] = dict.fromkeys(_RESULTS + _NESTING, np.full(len(first), np.nan, np.float32))
    if log.result is not None:
        found |= _results(log, log.result, first, then)
    if log.depth is not None and log.depth.any():
        found |= _nesting(log, log.depth.clip(0), first.astype(np.int64), then.astype(np.int64))
    return found


def _results(log: Log, result: Ints, first: Ints, then: Ints) -> dict[str, Floats]:
    returned = (result != Result.UNKNOWN) & (result != Result.THROW)
    known = np.bincount(log.event[returned], minlength=len(log.names))

    def by_name(calls: Bools) -> Floats:
        return np.where(known > 0, share(np.bincount(log.event[calls], minlength=len(known)), known), np.nan)

    nothing = result == Result.VOID
    if log.returned is not None and log.object is not None:
        nothing |= (log.returned == log.object) & (log.object != NONE)  # A builder returns itself.
    void, boolean = by_name(nothing), by_name((result == Result.TRUE) | (result == Result.FALSE))
    return dict(zip(_RESULTS, (void[first], void[then], boolean[first], boolean[then]), strict=True))


def _nesting(log: Log, depth: Ints, first: Ints, then: Ints) -> dict[str, Floats]:
    names, event = len(log.names), log.event.astype(np.int64)
    trace = traces(log).astype(np.int64)
    caller = callers(log)
    # One call for each trace, name and caller, so that a hot loop does not outvote the rest.
    _, calls = np.unique((trace * names + event) * (names + 1) + np.append(event, names)[caller], True)
    level = share(
        np.bincount(event[calls], np.log1p(depth[calls]), names),
        np.bincount(event[calls], minlength=names),
    )
    present = np.bincount(np.unique(trace[calls] * names + event[calls]) % names, minlength=names)
    above, enclosures = caller[calls], []
    for _ in range(DEEPEST):
        calls, above = calls[above != NONE], above[above != NONE]
        enclosures.append((event[above] * names + event[calls]) * log.traces + trace[calls])
        above = caller[above]
    inside, wanted = np.unique(np.concatenate(enclosures)) // log.traces, first * names + then
    nested = count_in(inside, wanted)
    pairs, row = np.unique(wanted, return_inverse=True)
    frames = count_units(grouped(log, caller + 1), *np.divmod(pairs, names))
    return {
        # Saturated early: only a rare nesting, as on an error path, leaves the two calls independent.
        "nested": np.minimum(1, 10 * share(nested, np.minimum(present[first], present[then]))),
        "siblings": (frames.ordered[row] > 0).astype(float),
        "siblings_adjacent": share(frames.adjacent, frames.turns)[row],
        "deeper": np.where(present[first] * present[then] > 0, level[then] - level[first], np.nan),
    }
