"""Known violations of a log without call sites. Tomorrow's traces are new, so a rule tolerates a share."""

import math
from collections.abc import Iterable

import numpy as np

from triage.arrays import Ints, distinct
from triage.checking.blame import Blamed
from triage.rules.calls import Scope
from triage.rules.index import units
from triage.rules.listed import Known
from triage.traces.log import Log

DEVIATIONS, MOST_LEEWAY = 4, 0.05
"""By chance, a count may be so many standard deviations higher, but not by more than this share of all."""


def broken_units(log: Log, found: Iterable[Blamed], scope: Scope) -> Ints:
    """Return the traces or objects that have these violations. A log with call sites has none."""
    calls = [one.positions for one in found if log.site is None]
    return distinct(units(log, np.concatenate([np.empty(0, np.int64), *calls]), scope))


def as_known(broken: int, triggered: int) -> frozenset[Known]:
    """Return the entry that tolerates so many, with its share rounded up to two digits."""
    if not broken:
        return frozenset()
    share = min(broken / triggered, 1)
    scale = 10 ** (1 - math.floor(math.log10(share)))
    return frozenset([Known(share=math.ceil(round(share * scale, 6)) / scale)])


def share_of(known: Iterable[Known]) -> float:
    return max((one.share for one in known), default=0)


def tolerated(known: Iterable[Known], triggered: int) -> int:
    """Return how many of so many traces or objects may break the rule."""
    usual = share_of(known) * triggered
    return int(usual + min(DEVIATIONS * math.sqrt(usual), MOST_LEEWAY * triggered))
