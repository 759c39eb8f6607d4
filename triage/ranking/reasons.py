"""Why the default prior ranks a rule where it does: what changes most when a fact is taken away."""

import numpy as np

from triage.arrays import Arrays, Evidence
from triage.ranking import default
from triage.ranking.scaling import logit

_Fact = tuple[str, str, float, dict[str, float]]
"""A phrase; the column that shows it, and from what value up; the evidence as it would be without it."""

_FOR: list[_Fact] = [
    ("starts with a constructor", "first_constructs", 1, {"first_constructs": 0, "edge_role": 0}),
    ("one name undoes the other", "opposites", 1, {"opposites": 0}),
    ("{first} sounds like a start", "first_opens", 1, {"first_opens": 0, "edge_role": 0}),
    ("{then} sounds like an end", "then_closes", 1, {"then_closes": 0, "edge_role": 0}),
    ("{first} tests for {then}", "guards", 0.5, {"guards": 0, "first_asks": 0}),
    ("the names share words", "shared_words", 0.5, {"shared_words": 0}),
    ("{first} sets state", "first_writes", 1, {"first_writes": 0, "first_void": 0}),
    ("{then} reads state", "then_reads", 1, {"then_reads": 0}),
    ("one caller makes both calls", "siblings", 1, {"siblings": 0, "siblings_adjacent": 0}),
    ("one comes right after the other", "adjacent", 0.8, {"adjacent": 0.2, "distance": 2}),
    ("in this order whenever both occur", "ordered", 1, {"ordered": 0.6}),
    ("holds far more than chance", "lift", 0.4, {"lift": 0}),
    ("each needs the other", "converse", 0.95, {"converse": 0.3}),
    ("{required} {edge} most uses", "other_at_edge", 0.7, {"other_at_edge": 0}),
]
_AGAINST: list[_Fact] = [
    ("ends with a constructor", "then_constructs", 1, {"then_constructs": 0}),
    ("{first} only reads", "first_reads", 1, {"first_reads": 0}),
    ("{then} is called inside {first}", "nested", 0.5, {"nested": 0}),
    ("often seen in the reverse order", "reversed", 0.3, {"reversed": 0}),
    ("many other events would fit as well", "rivals", 2, {"rivals": 1}),
]
NOTABLE = 0.15
"""The least change in log-odds that is worth a phrase."""
MOST = 3


def reasons(arrays: Arrays, evidence: Evidence, row: int, first: str, then: str) -> list[str]:
    """`first` and `then` name the events, in the order in which they are expected."""
    required, edge = (then, "ends") if evidence["looks_ahead"][row] else (first, "starts")
    facts = [
        (sign, prefix + phrase.format(first=first, then=then, required=required, edge=edge), without)
        for sign, prefix, table in ((1, "", _FOR), (-1, "against: ", _AGAINST))
        for phrase, column, least, without in table
        if evidence[column][row] >= least
    ]
    # Facts stand in for each other, so each is both taken from all the others and put in alone.
    removals = [without for *_, without in facts]
    changes = [{}, _merged(removals), *removals]
    changes += [_merged(removals[:at] + removals[at + 1 :]) for at in range(len(facts))]
    variants = {
        name: np.array([change.get(name, values[row]) for change in changes], np.float32)
        for name, values in evidence.items()
    }
    odds = logit(default.probability(arrays, variants))
    taken, alone = odds[2:].reshape(2, -1)
    effects = (odds[0] - taken + alone - odds[1]) / 2 * [sign for sign, *_ in facts]
    return [facts[at][1] for at in sorted(np.argsort(-effects)[:MOST]) if effects[at] >= NOTABLE]


def _merged(changes: list[dict[str, float]]) -> dict[str, float]:
    return {name: value for change in changes for name, value in change.items()}
