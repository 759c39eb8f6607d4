"""What every source of evidence is given, and how it words a reason."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from triage.arrays import Bools, Ints
from triage.mining.rule_list import RuleList
from triage.mining.tally import Tally
from triage.rules.kinds import KIND


@dataclass(frozen=True)
class Subject:
    """The rules to describe. They have the names of the tally."""

    rules: RuleList
    tally: Tally
    asks_order: Bools

    @cached_property
    def looks_ahead(self) -> Bools:
        return np.array([kind.looks_ahead for kind in KIND.values()])[self.rules.kind]

    @cached_property
    def forbids(self) -> Bools:
        return np.array([kind.forbids for kind in KIND.values()])[self.rules.kind]

    @cached_property
    def expected(self) -> tuple[Ints, Ints]:
        """The two events in the order that keeps the rule: "no read after close" expects read, then close."""
        first, then = self.rules.first, self.rules.then
        return np.where(self.forbids, then, first), np.where(self.forbids, first, then)
