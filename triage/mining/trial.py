"""What a rule on a log's traces would catch: the traces that break it, and faults planted in others."""

from random import Random
from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Floats, Ints, numbering
from triage.mining.sample import sample
from triage.rules.index import count_traces_with, per_log
from triage.rules.messages import is_error
from triage.rules.outlines import broken_traces
from triage.rules.rule import Rule
from triage.traces.log import Log

JUDGED_EVENTS = 500_000
FAULTS, FEWEST_FAULTS, FAULTY_EVENTS = 1500, 20, 100_000
"""The most and the fewest faults that are planted, and the events that their traces should stay within."""
UNSEEN_FAILURES = 0.02
"""All planted faults together weigh as much as this share of the traces."""
WAYS = {"missing": 5, "cut short": 4, "doubled": 2, "repeated": 2, "early": 2, "stalled": 2, "foreign": 7}
"""How common each fault is taken to be."""
_NEW, _NEW_ERROR = "\0new", "\0new error"
_YEAR = 365 * 86_400 * 10**6


class Trial(NamedTuple):
    """A slip is twice the number of a trace of `real`, or one more than twice that of one of `faulty`."""

    real: Log
    faulty: Log
    original: Ints
    """For each faulty trace, the real one that it was made from."""


@per_log
def trial(log: Log) -> Trial:
    real, random = sample(log, JUDGED_EVENTS), Random(0)
    names = sorted({*real.names, _NEW, _NEW_ERROR})
    code = numbering(names)
    recoded = np.array([code[name] for name in real.names])
    # An error that is rare today may be how tomorrow's traces fail.
    rare = [code[name] for name in real.names if is_error(name) and _is_rare(real, name)]
    foreign = [[code[_NEW]], [code[_NEW_ERROR]], rare or [code[_NEW_ERROR]]]
    lengths = np.diff(real.starts)
    is_cut = np.zeros(real.traces, bool) if real.unseen is None else real.unseen[real.starts[:-1]] != 0
    flaws = 2 * is_cut + (lengths > FAULTY_EVENTS // 10)
    chosen = np.array(random.choices(np.flatnonzero(flaws == flaws.min()).tolist(), k=FAULTS))
    chosen = chosen[: max(FEWEST_FAULTS, int((lengths[chosen].cumsum() <= FAULTY_EVENTS).sum()))]
    traces = []
    for trace, way in zip(chosen, random.choices([*WAYS], [*WAYS.values()], k=len(chosen)), strict=True):
        rows = np.arange(*real.starts[trace : trace + 2])
        times = rows * 0 if real.time is None else real.time[rows]
        traces.append(_planted(recoded[real.event[rows]].tolist(), times.tolist(), way, foreign, random))
    event, time = (np.array([value for one in traces for value in one[at]], np.int64) for at in (0, 1))
    starts = np.cumsum([0, *(len(events) for events, _ in traces)])
    faulty = Log(names, event, starts, [""] * len(traces), time=None if real.time is None else time)
    # A cache that held the log itself would keep it alive.
    return Trial(Log(**vars(real)), faulty, chosen)


def _is_rare(log: Log, name: str) -> bool:
    return count_traces_with(log, name) <= max(log.traces / 100, 1)


def _planted(
    events: list[int], times: list[int], way: str, foreign: list[list[int]], random: Random
) -> tuple[list[int], list[int]]:
    """Plant one fault in a trace. An event that a loop repeats is no likelier to be hit than another."""
    victim = random.choice(sorted({*events}))
    at = random.choice([at for at, event in enumerate(events) if event == victim])
    if way == "missing" and events[1:]:
        del events[at], times[at]
    elif way == "cut short" and at:
        del events[at:], times[at:]
    elif way == "repeated":
        start = random.randint(0, at)
        events[at:at], times[at:at] = events[start:at], [times[at]] * (at - start)
    elif way == "early":
        events.insert(random.randint(0, at), events.pop(at))
    elif way == "stalled":
        times[at:] = [time + _YEAR for time in times[at:]]
    elif way in ("doubled", "foreign"):
        events.insert(at + 1, victim if way == "doubled" else random.choice(random.choice(foreign)))
        times.insert(at, times[at])
    return events, times


@per_log
def caught(log: Log, rule: Rule) -> Ints:
    """Return the rule's slips: the traces that break it, and the faults that it notices in the others."""
    real, faulty, original = trial(log)
    flagged = broken_traces(real, rule)
    noticed = broken_traces(faulty, rule) & ~flagged[original]
    return np.concatenate([2 * np.flatnonzero(flagged), 2 * np.flatnonzero(noticed) + 1])


@per_log
def broken_by_chance(log: Log, rule: Rule) -> int:
    """Return how many traces break the rule once the events are dealt out to them at random."""
    untimed = rule.changed(within="") if rule.within else rule
    return int(np.count_nonzero(broken_traces(_shuffled(log), untimed)))


@per_log
def _shuffled(log: Log) -> Log:
    real = trial(log).real
    return Log(real.names, np.random.default_rng(0).permutation(real.event), real.starts, real.trace_names)


def is_planted(slips: Ints) -> Bools:
    planted: Bools = slips % 2 == 1
    return planted


def weights(log: Log, slips: Ints) -> Floats:
    """Return each slip's weight, as a share of the traces."""
    real, faulty, _ = trial(log)
    return np.where(is_planted(slips), UNSEEN_FAILURES / faulty.traces, 1 / real.traces)
