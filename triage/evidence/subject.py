"""What every source of evidence is given."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from triage.arrays import Bools, Floats, Ints
from triage.mining.rule_list import RuleList
from triage.mining.tally import Tally
from triage.rules.kinds import KIND
from triage.rules.scope import TRACE
from triage.source.behaviour import Code


@dataclass(frozen=True)
class Subject:
    """The rules to describe. They have the names of the tally."""

    rules: RuleList
    tally: Tally
    asks_order: Bools
    code: Code | None
    resources: Collection[str]
    """The classes of the standard library's resources."""
    quotes: dict[str, str] = field(default_factory=dict)
    """The sources add to these; see `RuleList.quotes`."""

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

    @cached_property
    def on_objects(self) -> Ints:
        """The rows that hold per object, or with its owner."""
        return np.flatnonzero(self.rules.scope != TRACE)

    @cached_property
    def roles(self) -> dict[str, Ints]:
        return dict(zip(("pivot", "other"), self.rules.roles, strict=True))

    def by_role(self, traits: Mapping[str, ArrayLike]) -> dict[str, Floats]:
        """From a value for each name, a column for each of the two roles."""
        return {
            f"{role}_{trait}": np.asarray(values, np.float32)[events]
            for trait, values in traits.items()
            for role, events in self.roles.items()
        }


def for_both_roles(traits: str) -> dict[str, dict[str, float]]:
    """The two columns of each trait, for WEIGHED, with no expected weight: training alone sets it."""
    return {f"{role}_{trait}": {} for trait in traits.split() for role in ("pivot", "other")}
