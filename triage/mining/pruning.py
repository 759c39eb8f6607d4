"""Two ways to tell from probes which pairs deserve counting: a proof and an estimate."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from triage.arrays import Floats, Ints, ranges
from triage.mining.probes import Probes
from triage.traces.log import Unseen

Found: TypeAlias = tuple[Ints, Ints, Floats]
"""The two names of some pairs, and their promise."""

PROBES = 256
"""How many of a name's units are probed when not all can be."""


def reaching(probes: Probes, confidence: float) -> Iterator[Found]:
    """Every pair with a response, precedence or alternation of this confidence, and few others.

    Such a rule may break at only so many of a name's events. Probing a few times as many finds more
    breaks than that for most pairs, which proves them short of it without a look at the rest. An
    alternation is no more confident than the better of its two sides, and each side breaks wherever
    the response or the precedence does.
    """
    cells = probes.cells
    allowed = (1 - confidence + 1e-9) * cells.occurrences
    after, before = (
        cells.triggers(end, cells.start, cells.size, cells.outlived_by_any(end))
        for end in (Unseen.END, Unseen.START)
    )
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
        yield seen.name[able], seen.other[able], np.zeros(able.sum())


def promising(probes: Probes, quota: Ints) -> Iterator[Found]:
    """Pairs with their promise, which is the better of their two confidences.

    It falls by up to half where the other name is everywhere anyway, and rises by up to a quarter where the
    two occur equally often, as names that take turns do.
    """
    cells, names = probes.cells, len(quota)
    name = np.repeat(np.arange(names), quota)
    probed = cells.of_name[name] + ranges(np.zeros_like(quota), quota) * cells.present[name] // quota[name]
    chance = cells.by_name(np.diff(cells.units.starts)[cells.unit]) / max(len(cells.place), 1)
    # A name seen in one or two of many units must not make every neighbour look certain.
    trust = quota / (quota + 2) * (1 + 2 / max(len(cells.units), 1))
    weight = np.ones(len(probed), np.int8)
    for seen in probes.look(probed, weight, weight):
        confidence = np.maximum(seen.after, seen.before) / quota[seen.name] * trust[seen.name]
        own, others = cells.occurrences[seen.name], cells.occurrences[seen.other]
        balance = np.minimum(own, others) / np.maximum(own, others)
        promise = confidence * (1 - chance[seen.other] / 2) * (1 + balance**8 / 4)
        yield seen.name, seen.other, promise


def affordable_quota(probes: Probes, budget: int) -> Ints:
    """How many cells of each name can be probed within the budget; perhaps none."""
    present = probes.cells.present
    cost = probes.cells.by_name(probes.width[probes.cells.unit]) / np.maximum(present, 1)
    most = PROBES
    while np.minimum(present, most) @ cost > (budget / 4 if most > 1 else budget):
        most //= 2
    return np.minimum(present, most)
