"""Evidence from the lives of objects as their users see them: who makes each call, when, and how often.

It is unknown for a rule per trace.
"""

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Ints, Reason, share
from triage.evidence.names import equal_codes
from triage.evidence.subject import Subject, for_both_roles
from triage.mining.counts import count_units
from triage.mining.units import grouped
from triage.rules.nesting import from_outside, own_callers
from triage.rules.objects import of_events
from triage.rules.words import parse
from triage.traces.log import NONE, Log, Result
from triage.verbs import ENTERS, EXITS

WEIGHED = for_both_roles(
    "lives common repeated outside begins concludes in_enter in_exit in_constructor void boolean raises"
) | {
    "pivot_in_exit": {"owed": 1.5},
    **{name: {} for name in ("seen_in_order", "seen_reversed", "seen_adjacent")},
}
REASONS = [
    Reason("leaving a `with` block calls {pivot}", "pivot_in_exit", 0.5, {"pivot_in_exit": 0}),
    Reason("{pivot} is the last call on most objects", "pivot_concludes", 0.7, {"pivot_concludes": 0.2}),
    Reason("{pivot} is the first call on most objects", "pivot_begins", 0.7, {"pivot_begins": 0.2}),
    Reason("{pivot} is often called again", "pivot_repeated", 0.3, {"pivot_repeated": 0}, against=True),
]


def columns(subject: Subject, known: Evidence) -> dict[str, Floats]:
    log, rows = subject.tally.glimpse, subject.on_objects
    if log.object is None or not len(rows):
        return {}
    found = {name: values[rows] for name, values in subject.by_role(_traits(log)).items()}
    first, then = (events[rows] for events in subject.expected)
    found |= _order(log, first, then)
    filled = {name: np.full(len(subject.rules), np.nan, np.float32) for name in found}
    for name, values in found.items():
        filled[name][rows] = values
    return filled


def _traits(log: Log) -> dict[str, Floats]:
    """For each name, a value for each of the traits in WEIGHED."""
    names, event = len(log.names), log.event.astype(np.int64)
    parsed = [parse(name) for name in log.names]
    life, caller = of_events(log), own_callers(log)
    result = np.zeros(len(log), np.int8) if log.result is None else log.result
    worked = (result != Result.THROW) & (life != NONE)
    outside = from_outside(log) & worked

    def number(calls: Bools | Ints) -> Ints:
        return np.bincount(event[calls], minlength=names)

    def inside(methods: Bools) -> Floats:
        """Of the calls of these methods on the objects that have the name, the share that call it."""
        calls = np.flatnonzero((caller != NONE) & methods[event[caller]])
        has = np.zeros(len(log) + 1, bool)
        has[life[methods[event]]] = True
        return share(lives_with(calls), lives_with(np.flatnonzero(has[life] & worked)))

    def lives_with(calls: Ints) -> Ints:
        return np.bincount(np.unique(life[calls] * names + event[calls]) % names, minlength=names)

    cells, repeats = np.unique((life * names + event)[worked], return_counts=True)
    lives, owner = np.bincount(cells % names, minlength=names), equal_codes(name.owner for name in parsed)
    of_class = np.bincount(np.unique(cells // names * names + owner[cells % names]) % names, minlength=names)
    # The constructor and `with` are around everything, so they are nobody's first or last call.
    framing = np.array([name.constructor or name.method in ENTERS + EXITS for name in parsed])
    used = np.flatnonzero(outside & ~framing[event])
    earliest, last = np.full((2, len(log) + 1), NONE)
    earliest[life[used[::-1]]], last[life[used]] = used[::-1], used
    busy = np.flatnonzero(earliest != last)
    in_busy = lives_with(used[earliest[life[used]] != last[life[used]]])
    return {
        "lives": np.log1p(lives),
        "common": share(lives, of_class[owner]),
        "repeated": share(np.bincount(cells[repeats > 1] % names, minlength=names), lives),
        "outside": share(number(outside), number(worked)),
        "begins": (number(earliest[busy]) + 0.5) / (in_busy + 2),
        "concludes": (number(last[busy]) + 0.5) / (in_busy + 2),
        "in_enter": inside(np.array([name.method in ENTERS for name in parsed])),
        "in_exit": inside(np.array([name.method in EXITS for name in parsed])),
        "in_constructor": inside(np.array([name.constructor for name in parsed])),
        "void": share(number(worked & (result == Result.VOID)), number(worked)),
        "boolean": share(number((result == Result.TRUE) | (result == Result.FALSE)), number(worked)),
        "raises": share(number(result == Result.THROW), number(life != NONE)),
    }


def _order(log: Log, first: Ints, then: Ints) -> dict[str, Floats]:
    """The order of the two among the calls that an object's users make."""
    assert log.object is not None
    lives = grouped(log, np.where(from_outside(log), log.object, NONE))
    both = count_units(lives, np.r_[first, then], np.r_[then, first])
    ordered, backward = both.ordered.reshape(2, -1)
    together, turns, adjacent = (
        column[: len(first)] for column in (both.together, both.turns, both.adjacent)
    )
    return {
        "seen_in_order": np.log1p(ordered),
        "seen_reversed": (backward + 0.25) / (together + 1),
        "seen_adjacent": share(adjacent, turns),
    }
