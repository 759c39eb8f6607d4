"""What an answer is likely to add: the slips that its rules would catch, and that no accepted rule does."""

from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Floats, Ints

WORTH_SHOWING, LIKELY_MEMBER = 0.35, 0.6
"""Of a question's best probability, what a member needs to be shown if it would catch more, and if not."""
WORTH_A_GLANCE = 0.1
"""The same for an independent member, such as one more class in a question about closing."""
NOTICEABLE = 0.06
"""A member that adds less than this weight of slips counts as catching nothing more."""
MOST_MEMBERS = 120
SPARE_MEMBERS = 2
"""How many redundant members a question shows, in case the better ones are unticked."""
MEMBER_COST = 0.1
"""Reading one more member takes this share of an answer."""


class Slips(NamedTuple):
    """One entry for each slip that a rule would catch."""

    row: Ints
    slip: Ints
    weight: Floats


class Plan(NamedTuple):
    priority: Floats
    """By row. It is positive for the rules that may lead a question."""
    shown: Bools
    """By row, whether its question would show it."""
    found: float
    """The weight of the slips that accepted rules catch."""
    gains: Floats
    """By question in the order of asking, the weight that it is expected to add to the earlier ones."""
    chances: Floats
    """By question, how many real and new facts it is expected to hold."""


def plan(
    slips: Slips, question: Ints, probability: Floats, eligible: Bools, true: Bools, independent: Bools
) -> Plan:
    """Choose each question's members, and order the questions. All but `slips` have one item a row.

    Rules with the same number in `question`, which is below the number of rows, are asked together.
    """
    rows = len(question)
    caught = np.zeros(int(slips.slip.max(initial=0)) + 1)
    caught[slips.slip[true[slips.row]]] = slips.weight[true[slips.row]]
    row, slip, weight = (column[eligible[slips.row] & (caught[slips.slip] == 0)] for column in slips)

    # A question's members stand and fall together, so each slip counts for the likeliest that catches it.
    order = np.lexsort((row, -probability[row], question[row].astype(np.int64) * len(caught) + slip))
    row, slip, weight = row[order], slip[order], weight[order]
    best = (np.diff(slip, prepend=-1) != 0) | (np.diff(question[row], prepend=-1) != 0)
    row, slip, weight = row[best], slip[best], weight[best]
    adds, chance = np.bincount(row, weight, rows), np.zeros(rows)
    matters = adds > NOTICEABLE
    np.maximum.at(chance, question[row], probability[row] * np.where(matters[row], 1, LIKELY_MEMBER))
    leader = chance[question]
    needed = np.where(
        matters, WORTH_SHOWING * leader, np.maximum(LIKELY_MEMBER * leader, np.minimum(leader, 0.4))
    )
    needed = np.where(independent & matters, WORTH_A_GLANCE * leader, needed)
    shown = eligible & (probability >= needed) & (leader > 0) & (np.bincount(slips.row, minlength=rows) > 0)
    shown[beyond_the_likeliest(np.flatnonzero(shown & (adds == 0)), question, probability, SPARE_MEMBERS)] = (
        False
    )

    gain, size = np.bincount(question, adds * probability * shown, rows), np.bincount(question, shown, rows)
    # The chance counts twice: a yes also tells more about the project than a no.
    score = np.sqrt(gain * chance) / (1 + MEMBER_COST * (size.clip(1, 40) - 1))
    priority = (shown & (adds > 0)) * score[question] * (1 + 1e-6 * probability * (1 + matters))
    row, slip, weight = (column[shown[row]] for column in (row, slip, weight))
    gains, chances = _beyond_earlier(question[row], slip, weight, probability[row], score)
    return Plan(priority, shown, float(caught.sum()), gains, chances)


def beyond_the_likeliest(rows: Ints, group: Ints, probability: Floats, keep: int) -> Ints:
    """These rows, less the `keep` likeliest of each group."""
    rows = rows[np.lexsort((-probability[rows], group[rows]))]
    return rows[np.arange(len(rows)) - np.searchsorted(group[rows], group[rows]) >= keep]


def _beyond_earlier(
    question: Ints, slip: Ints, weight: Floats, chance: Floats, score: Floats
) -> tuple[Floats, Floats]:
    """The gains and the chances of a `Plan`. A slip counts only for the earliest question that catches it."""
    order = np.lexsort((question, -score[question], slip))
    first = order[np.diff(slip[order], prepend=-1) != 0]
    gains = np.bincount(question[first], (weight * chance)[first], len(score))
    whole, gaining = np.bincount(question, weight, len(score)), np.flatnonzero(gains)
    gaining = gaining[np.argsort(-score[gaining], kind="stable")]
    return gains[gaining].astype(float), gains[gaining] / np.maximum(whole[gaining], 5 * NOTICEABLE)
