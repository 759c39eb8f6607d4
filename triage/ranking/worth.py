"""What an answer is likely to add: the slips that its rules would catch, and that no accepted rule does."""

from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Floats, Ints

WORTH_SHOWING, LIKELY_MEMBER = 0.35, 0.6
"""Of a fact's best probability, what a member needs to be shown if it would catch more, and if not."""
LIKELY = 0.5
"""Once a fact is answered, only a member this probable brings it up again."""
NOTICEABLE = 0.06
MOST_MEMBERS = 120
SPARE_MEMBERS = 2
"""So many are shown that catch nothing beyond likelier members, in case those are unticked."""
MEMBER_COST, MEMBERS_READ = 0.1, 40
"""Reading one more member takes this share of an answer. A longer list is skimmed."""


class Slips(NamedTuple):
    """One entry for each slip that a rule would catch."""

    row: Ints
    slip: Ints
    weight: Floats


class Plan(NamedTuple):
    priority: Floats
    """By row. It is positive for the rule that leads each fact's question."""
    shown: Bools
    """By row, whether its fact's question would show it."""
    found: float
    """The weight of the slips that accepted rules catch."""
    gains: Floats
    """By open fact, the weight that it is expected to add beyond likelier facts."""
    chances: Floats
    """By open fact, the chance that it is real and new."""


def plan(
    slips: Slips, fact: Ints, probability: Floats, undecided: Bools, true: Bools, answered: Bools
) -> Plan:
    """All but `slips` have one item a row. `fact` is the first row of each rule's fact."""
    rows = len(fact)
    caught, asked = np.zeros(int(slips.slip.max(initial=0)) + 1), np.zeros(rows, bool)
    caught[slips.slip[true[slips.row]]], asked[fact[answered]] = slips.weight[true[slips.row]], True
    eligible = undecided & (~asked[fact] | (probability >= LIKELY))
    row, slip, weight = (column[eligible[slips.row] & (caught[slips.slip] == 0)] for column in slips)

    # A fact's members stand and fall together, so each slip counts for the likeliest that catches it.
    order = np.lexsort((row, -probability[row], fact[row].astype(np.int64) * len(caught) + slip))
    row, slip, weight = row[order], slip[order], weight[order]
    best = (np.diff(slip, prepend=-1) != 0) | (np.diff(fact[row], prepend=-1) != 0)
    row, slip, weight = row[best], slip[best], weight[best]
    adds = np.bincount(row, weight, rows)
    chance = np.zeros(rows)
    np.maximum.at(chance, fact[row], probability[row] * np.where(adds[row] > NOTICEABLE, 1, LIKELY_MEMBER))
    needed = np.where(adds > NOTICEABLE, WORTH_SHOWING, LIKELY_MEMBER) * chance[fact]
    shown = (
        eligible
        & (probability >= needed)
        & ((adds > NOTICEABLE) | (probability >= np.minimum(chance[fact], 0.4)))
    )
    shown &= (chance[fact] > 0) & (np.bincount(slips.row, minlength=rows) > 0)
    shown[_beyond_the_likeliest(np.flatnonzero(shown & (adds == 0)), fact, probability)] = False

    gain, size = np.bincount(fact, adds * probability * shown, rows), np.bincount(fact, shown, rows)
    # The chance counts twice: a yes also tells more about the project than a no.
    score = np.sqrt(gain * chance) / (1 + MEMBER_COST * (size.clip(1, MEMBERS_READ) - 1))
    leads = shown & (adds > 0)
    priority = leads * score[fact] * (1 + 1e-6 * probability * (1 + (adds > NOTICEABLE)))
    row, slip, weight = (column[shown[row]] for column in (row, slip, weight))
    gains, chances = _beyond_likelier(fact[row], slip, weight, probability[row], score)
    return Plan(priority, shown, float(caught.sum()), gains, chances)


def _beyond_the_likeliest(rows: Ints, fact: Ints, probability: Floats) -> Ints:
    """These rows, less the likeliest SPARE_MEMBERS of each fact."""
    rows = rows[np.lexsort((-probability[rows], fact[rows]))]
    return rows[np.arange(len(rows)) - np.searchsorted(fact[rows], fact[rows]) >= SPARE_MEMBERS]


def _beyond_likelier(
    fact: Ints, slip: Ints, weight: Floats, chance: Floats, score: Floats
) -> tuple[Floats, Floats]:
    """Facts in the order of asking. Forms of one fact catch the same slips, which count only once."""
    order = np.lexsort((fact, -score[fact], slip))
    first = order[np.diff(slip[order], prepend=-1) != 0]
    gains, whole = (
        np.bincount(fact[first], (weight * chance)[first], len(score)),
        np.bincount(fact, weight, len(score)),
    )
    facts = np.flatnonzero(gains)
    facts = facts[np.argsort(-score[facts], kind="stable")]
    return gains[facts].astype(float), gains[facts] / np.maximum(whole[facts], 5 * NOTICEABLE)
