"""The 38 interestingness measures of Cao, Tian, Le and Lo (2018), from sliding windows of five events."""

from typing import NamedTuple

import numpy as np

from triage import progress
from triage.arrays import Evidence, Floats, Ints, find, ranges
from triage.mining.units import Units, units
from triage.rules.calls import SCOPES
from triage.rules.kinds import KIND
from triage.scaling import min_max
from triage.traces.log import Log

WINDOW = 5
_BLOCK = 1 << 20
_LARGEST_TABLE = 1 << 22


class Windows(NamedTuple):
    """Numbers of windows, for each rule. A is its trigger, and B its other event."""

    total: Floats
    a: Floats
    b: Floats
    ordered: Floats
    """Those with `first` before `then`."""
    both: Floats
    """Those with both events, in any order."""


def measures(
    log: Log, kind: Ints, first: Ints, then: Ints, scope: Ints | None = None, *, normalised: bool = False
) -> Evidence:
    """Columns M1 to M38. Windows slide over each rule's `scope`, by default the trace.

    In a raw measure 0/0 is 0, and any other division by zero is infinite.
    """
    scope = np.zeros_like(kind) if scope is None else scope
    counts = np.zeros((len(Windows._fields), len(kind)))
    for code in np.unique(scope):
        rows = scope == code
        counts[:, rows] = count_windows(units(log, SCOPES[code]), kind[rows], first[rows], then[rows])
    columns = _formulas(Windows(*counts))
    return {f"M{n}": min_max(column) if normalised else column for n, column in enumerate(columns, 1)}


def count_windows(stretches: Units, kind: Ints, first: Ints, then: Ints) -> Windows:
    """A trace or object shorter than the window is one window."""
    names = stretches.names
    first, then = first.astype(np.int64), then.astype(np.int64)
    keys, slots = np.unique(np.concatenate([first * names + then, then * names + first]), return_inverse=True)
    pairs = _PairSlots(keys, names)
    total, alone = np.zeros(len(kind)), np.zeros(names)
    ordered, leading = np.zeros((2, len(keys) + 1))
    for block in stretches.blocks(_BLOCK):
        progress.report("Counting windows")
        event, lengths = block.event.astype(np.int64), np.diff(block.starts)
        total += np.maximum(lengths - WINDOW + 1, 1).sum()
        # A window counts once, at the first occurrence in it of an event. The windows in which a position
        # is that occurrence start between `least` and `most` places before it.
        before, after = _room(lengths)
        since, until = _repeats(event, after)
        least = np.minimum(WINDOW - 1 - after, before)
        most = np.minimum(before, since - 1)
        alone += np.bincount(event, np.maximum(most - least + 1, 0), names)
        for gap in range(1, WINDOW):
            slot = pairs.find(event[:-gap], event[gap:])
            reach = np.where(after[:-gap] >= gap, np.minimum(most[:-gap], WINDOW - 1 - gap), -1)
            as_last = reach - np.maximum(least[:-gap], WINDOW - gap - until[gap:]) + 1
            as_first = np.minimum(reach, since[gap:] - gap - 1) - least[:-gap] + 1
            ordered += np.bincount(slot, np.maximum(as_last, 0), len(ordered))
            leading += np.bincount(slot, np.maximum(as_first, 0), len(leading))
    forward, backward = slots.reshape(2, -1)
    both = np.where(first == then, alone[first], leading[forward] + leading[backward])
    a, b = np.where(np.array([one.looks_ahead for one in KIND.values()])[kind], [first, then], [then, first])
    return Windows(total, alone[a], alone[b], ordered[forward], both)


class _PairSlots:
    """Finds a pair of names among sorted keys. Any other pair gets the slot after the last."""

    def __init__(self, keys: Ints, names: int) -> None:
        self.keys, self.names = keys, names
        self.table = self._search(np.arange(names**2)) if names**2 <= _LARGEST_TABLE else None

    def find(self, first: Ints, then: Ints) -> Ints:
        wanted = first * self.names + then
        return self._search(wanted) if self.table is None else self.table[wanted]

    def _search(self, wanted: Ints) -> Ints:
        return find(self.keys, wanted) % (len(self.keys) + 1)


def _room(lengths: Ints) -> tuple[Ints, Ints]:
    """How many events of its unit come before and after each one, up to a window's reach."""
    before = ranges(np.zeros_like(lengths), lengths)
    after = np.repeat(lengths - 1, lengths) - before
    return np.minimum(before, WINDOW - 1).astype(np.int8), np.minimum(after, WINDOW - 1).astype(np.int8)


def _repeats(event: Ints, after: Ints) -> tuple[Ints, Ints]:
    """The distance to the previous and the next event of the same name in the unit, at most WINDOW."""
    since, until = np.full((2, len(event)), WINDOW, np.int8)
    for gap in range(WINDOW - 1, 0, -1):
        same = (event[:-gap] == event[gap:]) & (after[:-gap] >= gap)
        since[gap:][same] = until[:-gap][same] = gap
    return since, until


def _over(top: Floats, bottom: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(top == 0, 0.0, top / bottom)


def _times_log(weight: Floats, ratio: Floats) -> Floats:
    """`weight * log2(ratio)`, which is 0 where the weight is."""
    with np.errstate(divide="ignore"):
        return weight * np.log2(np.where(weight == 0, 1, ratio))


def _formulas(windows: Windows) -> list[Floats]:
    """Tables 2 and 3 of the paper. An `n` before a letter negates it: `a_nb` is N(A and not B).

    Sums and products are taken over whole counts, so that a denominator that should be zero is exactly zero.
    """
    n = np.maximum(windows.total, 1)
    a, b, ab = windows.a, windows.b, windows.ordered
    na, nb, a_nb, na_b = n - a, n - b, a - ab, b - windows.both
    na_nb = na - na_b
    confidence, recall, specificity = _over(ab, a), _over(ab, b), _over(na_nb, na)
    lift, conviction = _over(ab * n, a * b), _over(a * nb, a_nb * n)
    excess = ab * n - a * b
    agree, differ = ab * na_nb, a_nb * na_b
    chance = a * b + na * nb
    modes = np.maximum(a, na) + np.maximum(b, nb)
    best_cells = sum(np.maximum(*two) for two in [(ab, a_nb), (na_b, na_nb), (ab, na_b), (a_nb, na_nb)])
    cells = [(ab, a * b), (a_nb, a * nb), (na_b, na * b), (na_nb, na * nb)]
    bits = [_times_log(cell / n, _over(cell * n, margins)) for cell, margins in cells]
    information = bits[0] + bits[1] + bits[2] + bits[3]
    entropy = np.abs(_times_log(a / n, a / n) + _times_log(na / n, na / n))
    return [
        ab / n,
        confidence,
        a / n,
        b / n,
        recall,  # M5
        specificity,
        (ab + na_nb) / n,
        lift,
        confidence - a * b / n**2,
        confidence - b / n,  # M10
        _over(ab * na, a * na_b),
        _over(ab, a + b - ab),
        _over(confidence - b / n, nb / n),
        _over(agree, differ),
        _over(agree - differ, agree + differ),  # M15
        _over(np.sqrt(agree) - np.sqrt(differ), np.sqrt(agree) + np.sqrt(differ)),
        np.sqrt(ab / n) * np.maximum(confidence - b / n, recall - a / n),
        conviction,
        (lift**2 - 1) * (ab / n) ** 2,
        _over((ab / n + specificity) * (n**2 - chance), chance * ((n - ab) / n - specificity)),  # M20
        (ab + 1) / (a + 2),
        (_over(ab**2 + a_nb**2, a) + _over(na_b**2 + na_nb**2, na)) / n - (b**2 + nb**2) / n**2,
        _over(best_cells - modes, 2 * n - modes),
        _over(information, entropy),
        (bits[0] + bits[1]) * np.log(2),  # M25
        _times_log(confidence, lift),
        bits[0],
        information,
        _over(excess, np.sqrt(a * b * na * nb)),
        excess / n**2,  # M30
        _over(ab, np.sqrt(a * b)),
        1 - conviction,
        _times_log(np.full(len(a), np.log(2)), lift),
        _over(ab, a_nb),
        _over(ab - a_nb, b),  # M35
        _over(ab * nb, b * a_nb),
        1 - _over(a_nb, ab),
        _over(excess, np.maximum(ab * nb, b * a_nb)),
    ]
