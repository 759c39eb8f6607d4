"""What the verdicts on some rules settle about the others, by logic alone."""

from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Floats, Ints
from triage.mining.facts import facts, guaranteed
from triage.mining.rule_list import RuleList
from triage.review.models.model import NO_ROWS, Chains
from triage.rules.entailment import Entailment

REFUTED = 0.2
"""A rule that a rejection refutes keeps this share of its probability, since the rejection may be wrong."""


class Consequences(NamedTuple):
    true: Ints
    """The accepted rows, and those that they imply."""
    implied: Chains
    contradicted: Chains


class Logic:
    def __init__(self, rules: RuleList, *, mined: bool) -> None:
        """Of `mined` rules, those that the language guarantees are never asked."""
        self._rules = rules
        self._guaranteed = np.flatnonzero(guaranteed(rules)) if mined else NO_ROWS
        self._scope: Ints | None = None

    def follow(self, rows: Ints, accepted: Bools, undecided: Bools, scope: Ints | None) -> Consequences:
        """Find what the verdicts imply, and clear it in `undecided`. This sets `entailment` and `fact`."""
        rules = self._rules
        scope = rules.scope if scope is None else scope
        if self._scope is None or not np.array_equal(scope, self._scope):
            self.entailment = Entailment(rules.names, rules.kind, rules.first, rules.then, scope, rules.rich)
            self.fact, self._scope = facts(rules, scope), scope.copy()
        follows, rejected = self.entailment.implied(rows[accepted]), rows[~accepted]
        implied = {row: chain for row, chain in follows.items() if undecided[row]}
        contradicted = {row: follows[row] for row in rejected[np.isin(rejected, list(follows))].tolist()}
        true = np.append(rows[accepted], np.fromiter(implied, np.int64))
        undecided[true] = undecided[self._guaranteed] = False
        return Consequences(true, implied, contradicted)

    def doubt_refuted(self, probability: Floats, true: Ints, rejected: Ints) -> None:
        """Lower the probability of each rule that, with the true ones, would imply a rejected one."""
        probability[self.entailment.refuted(true, rejected)] *= REFUTED
