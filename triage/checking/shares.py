"""Known violations of a log without call sites. Tomorrow's traces are new, so a rule tolerates a share."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from triage.arrays import distinct
from triage.checking.blame import Blamed
from triage.rules.calls import Scope
from triage.rules.index import units
from triage.rules.listed import Known
from triage.traces.log import FEWEST_SESSIONS, Log

DEVIATIONS, MOST_LEEWAY = 4, 0.05
"""By chance, a count may be so many standard deviations higher, but not by more than this share of all."""


class Counts(NamedTuple):
    """How a rule fared. In a log with call sites, nothing counts as broken here."""

    broken: int
    triggered: int
    """The traces or objects that break it, and that trigger it."""
    violations: int
    triggers: int

    @classmethod
    def of(cls, log: Log, found: Iterable[Blamed], scope: Scope, triggered: int, triggers: int) -> "Counts":
        calls = np.concatenate([np.empty(0, np.int64), *(one.positions for one in found if log.site is None)])
        return cls(len(distinct(units(log, calls, scope))), triggered, len(calls), triggers)

    def measured(self, per_trigger: bool) -> tuple[int, int]:
        """Return the part that breaks the rule, and the whole."""
        return (self.violations, self.triggers) if per_trigger else (self.broken, self.triggered)

    def as_known(self, like: Known | None = None) -> frozenset[Known]:
        """Return the entry that tolerates so many, with its share rounded up to two digits.

        Where a few long traces all break the rule, a share of them would pass anything, so triggers count.
        """
        is_few_long = self.triggered < FEWEST_SESSIONS and self.measured(True) != self.measured(False)
        per_trigger = like.per_trigger if like else is_few_long
        part, whole = self.measured(per_trigger)
        if not part:
            return frozenset()
        share = part / whole if per_trigger else min(part / whole, 1)
        scale = 10 ** (1 - math.floor(math.log10(share)))
        return frozenset([Known(share=math.ceil(round(share * scale, 6)) / scale, per_trigger=per_trigger)])

    def tolerated(self, entry: Known) -> int:
        """Return how many may break the rule, in the entry's own measure."""
        whole = self.measured(entry.per_trigger)[1]
        usual = entry.share * whole
        return int(usual + min(DEVIATIONS * math.sqrt(usual), MOST_LEEWAY * whole))


def entry_of(known: Iterable[Known]) -> Known:
    """Return the entry with the largest share, or one that tolerates nothing."""
    return max((one for one in known if one.share), key=lambda one: one.share, default=Known())
