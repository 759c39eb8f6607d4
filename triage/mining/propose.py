"""Which pairs of names to count. Here a pair has no order: it stands for both.

Every pair that shares a trace is proposed while that is affordable. Past that, a minimum confidence
gets every pair that can reach it, and without one the most promising pairs are kept.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from triage.arrays import Floats, Ints, distinct, looked_up, numbering, pieces
from triage.errors import TriageError
from triage.mining.cells import Cells
from triage.mining.probes import Probes
from triage.mining.pruning import Found, affordable_quota, promising, reaching
from triage.mining.sample import evenly_spread
from triage.mining.shortlist import Shortlist
from triage.mining.units import Units, scopes, units
from triage.rules.words import parse
from triage.traces import edit
from triage.traces.log import Log

PAIRS = 25_000
"""The most pairs that are counted by default."""
WORK, WORK_PER_EVENT = 6_000_000, 3
"""The most steps that probing, and then counting, may take by default: whichever of the two is more."""
FEW_NAMES, THOROUGH = 80, 20
"""Among so few names any pair may be real, so they get this many times the steps."""
MOST_PAIRS = 1_000_000
"""With a minimum confidence nothing is left out, so more pairs than this are refused."""
CHEAP = 8_000_000
"""Up to this many steps of probing, a minimum confidence saves nothing worth having."""
PROBED_EVENTS, FEW_TRACES = 1_000_000, 32
"""A large log's pairs are looked for in so many events, which have each name in so many traces, or in all."""
WINDOW = 64
OWN_CLASS = 0.75
"""The least promise of two calls of one class. Others have more only if they nearly always go together."""


@dataclass(frozen=True)
class Proposal:
    names: Sequence[str]
    occurrences: Ints
    one: Ints
    other: Ints
    promise: Floats
    whole: bool
    """Whether no pair that was asked for is missing."""


def propose(log: Log, min_confidence: float | None) -> Proposal:
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise TriageError(f"the minimum confidence must be from 0 to 1, not {min_confidence}")
    names = log.names
    occurrences = np.sum([np.bincount(piece, minlength=len(names)) for piece in pieces(log.event)], axis=0)
    log = _enough_to_probe(log, _budget(occurrences)) if min_confidence is None else log
    probes = _probes(traces := units(log, "trace"))
    objects = [units(log, "object")] if "object" in scopes(log) else []
    if min_confidence is None:
        budget = _budget(occurrences)
        whole = len(log) == occurrences.sum() and probes.full_cost <= budget
        found = [promising(probes, probes.cells.present if whole else affordable_quota(probes, budget))]
        del probes
        more = (
            promising(view, affordable_quota(view, budget))
            for view in map(_probes, objects + _windows(traces))
        )
        searches = (_favouring_classes(names, search) for search in chain(found, more))
        return _gathered(names, occurrences, searches, None, whole)
    # A rule's evidence compares it with its rivals, so a log that allows it gets the pairs of a review.
    if probes.full_cost <= CHEAP:
        every = _gathered(names, occurrences, [reaching(probes, 0)], None)
        if every.whole:
            return every
    # Nearly any two names that meet on an object make a confident `never` rule.
    found = [reaching(probes, min_confidence), *(reaching(_probes(view), 0) for view in objects)]
    return _gathered(names, occurrences, found, min_confidence)


def combined(proposals: Sequence[Proposal], min_confidence: float | None) -> Proposal:
    """The proposal for logs together. A rule that reaches a confidence over all does so in one of them."""
    names = sorted({name for each in proposals for name in each.names})
    occurrences, found = np.zeros(len(names), np.int64), []
    for each in proposals:
        code = codes(each.names, names)
        occurrences[code] += each.occurrences
        found.append((code[each.one], code[each.other], each.promise))
    return _gathered(names, occurrences, [found], min_confidence, all(each.whole for each in proposals))


def affordable(proposal: Proposal) -> Proposal:
    """The most promising pairs that can be counted within the default budget of work."""
    cost = np.minimum(proposal.occurrences[proposal.one], proposal.occurrences[proposal.other])
    order = np.argsort(-proposal.promise, kind="stable")
    kept = order[cost[order].cumsum() <= _budget(proposal.occurrences)]
    columns = proposal.one[kept], proposal.other[kept], proposal.promise[kept]
    return Proposal(
        proposal.names, proposal.occurrences, *columns, proposal.whole and len(kept) == len(order)
    )


def codes(some: Iterable[str], names: Sequence[str]) -> Ints:
    code = numbering(names)
    return np.array([code[name] for name in some], np.int64)


def _budget(occurrences: Ints) -> int:
    steps = max(WORK, WORK_PER_EVENT * int(occurrences.sum()))
    return steps * (THOROUGH if len(occurrences) <= FEW_NAMES else 1)


def _enough_to_probe(log: Log, budget: int) -> Log:
    """Return a sample of a large log's traces, with every trace of the names that the sample has seldom.

    If all of the log's pairs might be affordable, return the log.
    """
    if len(log) <= 2 * PROBED_EVENTS or log.traces * PROBED_EVENTS < 10 * FEW_TRACES * len(log):
        return log
    chosen = evenly_spread(log.traces) < PROBED_EVENTS / len(log)
    some = edit.select(log, np.flatnonzero(chosen))
    cells = Cells.of(units(some, "trace"))
    if (np.bincount(cells.unit) ** 2).sum() / chosen.mean() <= 2 * budget:
        return log
    if (scarce := cells.present < FEW_TRACES).any():
        chosen |= np.logical_or.reduceat(looked_up(scarce, log.event), log.starts[:-1])
    return edit.select(log, np.flatnonzero(chosen)) if scarce.any() else some


def _favouring_classes(names: Sequence[str], search: Iterable[Found]) -> Iterator[Found]:
    """Two calls of one class may make a real rule, however often the traces break it."""
    owners, owner = np.unique([parse(name).owner for name in names], return_inverse=True)
    is_class = (owners != "") & (np.bincount(owner) <= FEW_NAMES)
    for one, other, promise in search:
        kin = (owner[one] == owner[other]) & is_class[owner[one]]
        yield one, other, np.maximum(promise, kin * (OWN_CLASS + promise / 10))


def _probes(view: Units) -> Probes:
    return Probes(Cells.of(view))


def _windows(traces: Units) -> list[Units]:
    """In long traces all names meet, and only short stretches tell which belong together."""
    if np.diff(traces.starts).max(initial=0) <= 4 * WINDOW:
        return []
    starts = distinct(np.append(traces.starts, np.arange(WINDOW, len(traces.event), WINDOW)))
    return [replace(traces, starts=starts, outlived={})]


def _gathered(
    names: Sequence[str],
    occurrences: Ints,
    searches: Iterable[Iterable[Found]],
    min_confidence: float | None,
    whole: bool = True,
) -> Proposal:
    shortlist = Shortlist(len(names), PAIRS if min_confidence is None else MOST_PAIRS)
    for found in chain.from_iterable(searches):
        shortlist.add(*found)
        if shortlist.overflowed and min_confidence is not None:
            break
    best = shortlist.best()
    if shortlist.overflowed and min_confidence is not None:
        raise TriageError(
            f"more than {MOST_PAIRS:,} pairs of events may reach a confidence of {min_confidence:g}: raise "
            "--min-confidence, drop it to get the most promising, or leave events out with --exclude"
        )
    return Proposal(names, occurrences, *best, whole and not shortlist.overflowed)
