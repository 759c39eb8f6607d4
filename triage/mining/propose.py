"""Which pairs of names to count. Here a pair has no order: it stands for both.

Every pair that shares a trace is proposed while that is affordable. Past that, a minimum confidence
gets every pair that can reach it, and without one the most promising pairs are kept.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from triage.arrays import Floats, Ints, ranges
from triage.errors import TriageError
from triage.mining.cells import Cells
from triage.mining.probes import Probes
from triage.mining.units import runs, scopes, units
from triage.traces.log import Log, Unseen

PAIRS = 25_000
"""The most pairs that are counted by default."""
WORK, WORK_PER_EVENT = 50_000_000, 12
"""The most steps that probing, and then counting, may take by default: whichever of the two is more."""
MOST_PAIRS = 1_000_000
"""With a minimum confidence nothing is left out, so more pairs than this are refused."""
CHEAP = 8_000_000
"""Up to this many steps of probing, a minimum confidence saves nothing worth having."""
PROBES = 256
"""How many of a name's units are probed when not all can be."""
WINDOW = 64


@dataclass(frozen=True)
class Proposal:
    names: Sequence[str]
    occurrences: Ints
    pairs: Ints
    """Each is `low * len(names) + high`; they are sorted."""
    promise: Floats
    whole: bool
    """Whether no pair that was asked for is missing."""


def propose(log: Log, min_confidence: float | None) -> Proposal:
    occurrences = np.bincount(log.event, minlength=len(log.names))
    if min_confidence is None:
        return Proposal(log.names, occurrences, *_promising(log))
    if not 0 <= min_confidence <= 1:
        raise TriageError(f"the minimum confidence must be from 0 to 1, not {min_confidence}")
    probes = Probes(Cells.of(units(log, "trace")))
    cheap = probes.full_cost <= CHEAP
    # A rule's evidence compares it with its rivals, so a log that allows it has the pairs of a review.
    if not cheap or (pairs := _gathered(_reaching(probes, 0), PAIRS)) is None:
        found = [_reaching(probes, min_confidence)]
        if "object" in scopes(log):
            # Nearly any two names that meet on an object make a confident `never` rule.
            found.append(_reaching(Probes(Cells.of(units(log, "object"))), 0))
        pairs = _gathered((keys for scope in found for keys in scope), MOST_PAIRS)
    if pairs is None:
        raise _too_many(min_confidence)
    return Proposal(log.names, occurrences, pairs, np.zeros(len(pairs)), True)


def combined(one: Proposal, other: Proposal, min_confidence: float | None) -> Proposal:
    """The proposal for two logs together. A rule that reaches a confidence in both does so in one."""
    names = sorted({*one.names, *other.names})
    occurrences, found = np.zeros(len(names), np.int64), []
    for each in (one, other):
        recoded = codes(each.names, names)
        occurrences[recoded] += each.occurrences
        low, high = np.divmod(each.pairs, len(recoded))
        found.append((_pair(recoded[low], recoded[high], len(names)), each.promise))
    pairs, promise, whole = _best(found, PAIRS if min_confidence is None else MOST_PAIRS)
    if min_confidence is not None and not whole:
        raise _too_many(min_confidence)
    return Proposal(names, occurrences, pairs, promise, whole and one.whole and other.whole)


def affordable(proposal: Proposal) -> Proposal:
    """The most promising pairs that can be counted within the default budget of work."""
    order = np.argsort(-proposal.promise, kind="stable")
    cost = proposal.occurrences[np.array(np.divmod(proposal.pairs[order], len(proposal.names)))].min(axis=0)
    kept = np.sort(order[np.cumsum(cost) <= _budget(int(proposal.occurrences.sum()))])
    whole = proposal.whole and len(kept) == len(order)
    return replace(proposal, pairs=proposal.pairs[kept], promise=proposal.promise[kept], whole=whole)


def codes(some: Iterable[str], names: Sequence[str]) -> Ints:
    code = {name: number for number, name in enumerate(names)}
    return np.array([code[name] for name in some], np.int64)


def _budget(events: int) -> int:
    return max(WORK, WORK_PER_EVENT * events)


def _pair(one: Ints, other: Ints, names: int) -> Ints:
    pair: Ints = np.minimum(one, other) * names + np.maximum(one, other)
    return pair


def _too_many(min_confidence: float) -> TriageError:
    return TriageError(
        f"more than {MOST_PAIRS:,} pairs of events may reach a confidence of {min_confidence:g}: drop "
        "--min-confidence to get the most promising, or leave events out with --include or --exclude"
    )


def _reaching(probes: Probes, confidence: float) -> Iterator[Ints]:
    """Every pair with a response, precedence or alternation of this confidence, and few others.

    Such a rule may break at only so many of a name's events. Probing a few times as many finds more
    breaks than that for most pairs, which proves them short of it without a look at the rest. An
    alternation is no more confident than the better of its two sides, and each side breaks wherever
    the response or the precedence does.
    """
    cells = probes.cells
    allowed = (1 - confidence + 1e-9) * cells.occurrences
    after, before = (cells.triggers(end, cells.start, cells.size) for end in (Unseen.END, Unseen.START))
    so_far = np.insert(np.minimum(after, before).cumsum(dtype=np.int32), 0, 0)
    enough = np.minimum(so_far[cells.of_name[:-1]] + 4 * allowed + 30, len(cells.place) + 1).astype(np.int32)
    taken = np.minimum(np.searchsorted(so_far, enough), cells.of_name[1:]) - cells.of_name[:-1]
    probed = ranges(cells.of_name[:-1], taken)
    after, before = after[probed], before[probed]
    need_after, need_before = (
        np.bincount(cells.name[probed], weight, len(allowed)) - allowed for weight in (after, before)
    )
    for seen in probes.look(probed, after, before):
        able = (seen.after >= need_after[seen.name]) | (seen.before >= need_before[seen.name])
        yield _pair(seen.name[able], seen.other[able], len(allowed))


def _gathered(found: Iterable[Ints], most: int) -> Ints | None:
    """The distinct pairs, or None as soon as there are too many."""
    pairs, _, whole = _best(((keys, np.zeros(len(keys))) for keys in found), most, give_up=True)
    return pairs if whole else None


def _promising(log: Log) -> tuple[Ints, Floats, bool]:
    budget, whole = _budget(len(log)), True

    def found() -> Iterator[tuple[Ints, Floats]]:
        nonlocal whole
        probes = Probes(Cells.of(traces := units(log, "trace")))
        whole = probes.full_cost <= budget
        yield from _scored(probes, probes.cells.present if whole else _quota(probes, budget))
        others = [units(log, "object")] if "object" in scopes(log) else []
        if np.diff(traces.starts).max(initial=0) > WINDOW:
            # In long traces all names meet, and only short stretches tell which belong together.
            starts = np.sort(np.append(traces.starts, np.arange(WINDOW, len(traces.event), WINDOW)))
            others.append(replace(traces, starts=starts[runs(starts)[:-1]]))
        for view in others:
            del probes
            probes = Probes(Cells.of(view))
            yield from _scored(probes, _quota(probes, budget))

    pairs, promise, all_kept = _best(found(), PAIRS)
    return pairs, promise, whole and all_kept


def _quota(probes: Probes, budget: int) -> Ints:
    """How many cells of each name can be probed within the budget; perhaps none."""
    present = probes.cells.present
    cost = probes.cells.by_name(probes.width[probes.cells.unit]) / np.maximum(present, 1)
    most = PROBES
    while np.minimum(present, most) @ cost > (budget / 4 if most > 1 else budget):
        most //= 2
    return np.minimum(present, most)


def _scored(probes: Probes, quota: Ints) -> Iterator[tuple[Ints, Floats]]:
    """Pairs with their promise: the better confidence, less half of what chance alone would give."""
    cells, names = probes.cells, len(quota)
    name = np.repeat(np.arange(names), quota)
    probed = cells.of_name[name] + ranges(np.zeros_like(quota), quota) * cells.present[name] // quota[name]
    chance = cells.by_name(np.diff(cells.units.starts)[cells.unit]) / max(len(cells.place), 1)
    weight = np.ones(len(probed), np.int8)
    for seen in probes.look(probed, weight, weight):
        # The 2 keeps a name that was seen once or twice from making every neighbour look certain.
        confidence = np.maximum(seen.after, seen.before) / (quota[seen.name] + 2)
        yield _pair(seen.name, seen.other, names), confidence * (1 - chance[seen.other] / 2)


def _best(
    found: Iterable[tuple[Ints, Floats]], most: int, give_up: bool = False
) -> tuple[Ints, Floats, bool]:
    """The most promising distinct pairs, sorted, and whether they are all. Memory follows `most`."""
    held: list[tuple[Ints, Floats]] = [(np.zeros(0, np.int64), np.zeros(0))]
    waiting, floor = 0, -np.inf

    def settle() -> None:
        nonlocal floor
        pairs, promise = map(np.concatenate, zip(*held, strict=True))
        order = np.argsort(pairs)
        edges = runs(pairs[order])[:-1]
        pairs, promise = pairs[order[edges]], np.maximum.reduceat(promise[order], edges)
        if len(pairs) > most:
            kept = np.sort(np.argsort(-promise, kind="stable")[:most])
            pairs, promise, floor = pairs[kept], promise[kept], promise[kept].min()
        held[:] = [(pairs, promise)]

    for pairs, promise in found:
        held.append((pairs[promise > floor], promise[promise > floor]))
        if (waiting := waiting + len(held[-1][0])) > 2 * most:
            waiting = 0
            settle()
            if give_up and floor > -np.inf:
                break
    settle()
    return *held[0], floor == -np.inf
