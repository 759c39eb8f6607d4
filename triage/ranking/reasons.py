"""Why the default prior ranks a rule where it does: what changes most when a reason is taken away."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from triage.arrays import Arrays, Evidence, Reason
from triage.ranking import default
from triage.scaling import logit

NOTABLE = 0.15
"""The least change in log-odds that is worth a phrase."""
MOST = 3


def reasons(
    arrays: Arrays,
    known: Sequence[Reason],
    evidence: Evidence,
    row: int,
    words: Mapping[str, str],
    quote: Callable[[str], str],
) -> list[str]:
    """`words` fill in the phrases, and `quote` gives what shows a column, to go after its phrase."""
    shown = [one for one in known if one.column in evidence and evidence[one.column][row] >= one.least]
    # Reasons stand in for each other, so each is both taken from all the others and put in alone.
    removals = [one.without for one in shown]
    changes: list[Mapping[str, float]] = [{}, _merged(removals), *removals]
    changes += [_merged(removals[:at] + removals[at + 1 :]) for at in range(len(shown))]
    variants = {
        name: np.array([change.get(name, values[row]) for change in changes], np.float32)
        for name, values in evidence.items()
    }
    odds = logit(default.probability(arrays, variants, default.has_only_pairs(evidence)))
    taken, alone = odds[2:].reshape(2, -1)
    effects = (odds[0] - taken + alone - odds[1]) / 2 * [-1 if one.against else 1 for one in shown]
    # A line of the source, or a test's name, is something that the reviewer can check.
    effects += [bool(quote(one.column)) for one in shown] * (effects > 0)
    told = (shown[at] for at in sorted(np.argsort(-effects)[:MOST]) if effects[at] >= NOTABLE)
    return [
        ("against: " if one.against else "") + one.phrase.format(**words) + quote(one.column) for one in told
    ]


def _merged(changes: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: value for change in changes for name, value in change.items()}
