"""Candidate rules and their evidence, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from triage.arrays import Evidence, Ints
from triage.rules.rule import KINDS, Rule


@dataclass(frozen=True)
class RuleList:
    """One row a rule. The four counts are of the rule's own scope."""

    names: Sequence[str]
    kind: Ints
    """An index in KINDS."""
    first: Ints
    then: Ints
    scope: Ints
    """An index in SCOPES."""
    support: Ints
    """Occurrences of the trigger."""
    satisfied: Ints
    """Those of them that satisfy the rule."""
    triggered: Ints
    """Traces or objects that have a trigger."""
    held: Ints
    """Those of them with no violation."""
    evidence: Evidence

    def __len__(self) -> int:
        return len(self.kind)

    def rule(self, row: int) -> Rule:
        return Rule(KINDS[self.kind[row]], self.names[self.first[row]], self.names[self.then[row]])
