"""Why the default prior ranks a rule where it does: what changes most when a fact is taken away."""

import numpy as np

from triage.arrays import Arrays, Evidence
from triage.ranking import default
from triage.ranking.odds import logit

# A fact; the column that shows it, from what value up; and the evidence as it would be without it.
_FACTS: list[tuple[str, str, float, dict[str, float]]] = [
    ("starts with a constructor", "first_constructs", 1, {"first_constructs": 0, "edge_role": 0}),
    ("ends with a constructor", "then_constructs", 1, {"then_constructs": 0}),
    ("one name undoes the other", "opposites", 1, {"opposites": 0}),
    ("the earlier call sounds like a start", "first_opens", 1, {"first_opens": 0, "edge_role": 0}),
    ("the later call sounds like an end", "then_closes", 1, {"then_closes": 0, "edge_role": 0}),
    ("the earlier call tests for the later", "guards", 0.5, {"guards": 0, "first_asks": 0}),
    ("the names share words", "shared_words", 0.5, {"shared_words": 0}),
    ("the earlier call sets state", "first_writes", 1, {"first_writes": 0, "first_void": 0}),
    ("the earlier call only reads", "first_reads", 1, {"first_reads": 0}),
    ("the later call reads state", "then_reads", 1, {"then_reads": 0}),
    ("one call is made inside the other", "nested", 0.5, {"nested": 0}),
    ("one caller makes both calls", "siblings", 1, {"siblings": 0, "siblings_adjacent": 0}),
    ("one comes right after the other", "adjacent", 0.8, {"adjacent": 0.2, "distance": 2}),
    ("often seen in the reverse order", "reversed", 0.3, {"reversed": 0}),
    ("holds far more than chance", "lift", 0.4, {"lift": 0}),
    ("each needs the other", "converse", 0.95, {"converse": 0.3}),
    ("the required event opens or ends most uses", "other_at_edge", 0.7, {"other_at_edge": 0}),
    ("many other events would fit as well", "rivals", 2, {"rivals": 1}),
]
NOTABLE = 0.25
"""The least change in log-odds that is worth a phrase."""
MOST = 3


def reasons(arrays: Arrays, evidence: Evidence, row: int) -> list[str]:
    facts = [(phrase, without) for phrase, column, least, without in _FACTS if evidence[column][row] >= least]
    variants = {
        name: np.array([without.get(name, values[row]) for _, without in [("", {}), *facts]], np.float32)
        for name, values in evidence.items()
    }
    odds = logit(default.probability(arrays, variants))
    effects = odds[0] - odds[1:]
    notable = [at for at in np.argsort(-np.abs(effects))[:MOST] if abs(effects[at]) >= NOTABLE]
    notable.sort(key=lambda at: effects[at] < 0)
    return [("" if effects[at] > 0 else "against: ") + facts[at][0] for at in notable]
