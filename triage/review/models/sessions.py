"""A review of a log of sessions. It asks what flags unusual traces, and then what would notice a fault."""

from collections.abc import Sequence

import numpy as np

from triage.arrays import Bools, Floats, Ints
from triage.mining.trial import UNSEEN_FAILURES, is_planted
from triage.ranking.worth import Slips
from triage.review.models.logic import Logic
from triage.review.models.model import Forecast, Model, answers_for_next_find
from triage.review.models.unusual import TraceLearner, forbids_an_error, risk, some_of
from triage.rules.kinds import KIND, KINDS
from triage.rules.rule import Rule
from triage.session.ranked import Ranked
from triage.session.settings import Settings
from triage.stopping import estimate
from triage.stopping.state import State
from triage.text import counted

AGAIN = 0.25
"""Real faults differ from planted ones, so to notice one by another kind of rule is worth this much again."""
MOST_MEMBERS = 8
WORTH_SHOWING = 0.5
"""Of what a fact's best member would add for an answer, the share that another needs to be shown."""
HORIZON = 12
"""It is time to stop when so many more answers would add less than the share that the target may miss."""
NOTICEABLE = 0.01
"""A fact counts among those that are left if it would add this share to what is caught."""
MANY_TRACES = 0.03
"""Flagging more than this share of the traces makes a rule hardly more urgent."""


class SessionsModel(Model):
    learner: TraceLearner
    find_noun = "fact"
    nothing_left = "nothing else could catch more"
    not_worth_asking = ", which would catch little more for their answers"

    def __init__(self, ranked: Ranked, slips: Slips, settings: Settings) -> None:
        rules = ranked.rules
        self._logic, self._slips, self._target = Logic(rules, mined=False), slips, settings.target
        self.learner = TraceLearner(rules, ranked.probability, slips)
        self._fact, self._is_error = np.arange(len(rules)), forbids_an_error(rules)
        self._kind = np.where(rules.kind == KINDS.index("known-errors"), KINDS.index("known"), rules.kind)
        facts: dict[tuple[Rule, bool], int] = {}
        for row in np.unique(slips.row).tolist():
            rule = rules.rule(row)
            shared = rule.changed(**{side[:-1]: "*" for side in KIND[rule.kind].spreads[-1:]})
            self._fact[row] = facts.setdefault((shared, self._is_error[row]), row)

    def _forecast(
        self, rows: Ints, accepted: Bools, undecided: Bools, probability: Floats, scope: Ints | None
    ) -> Forecast:
        true, implied, contradicted = self._logic.follow(rows, accepted, undecided, scope)
        fact, size = self._fact, len(self._fact)
        new = self._uncaught(rows[accepted], true, undecided)
        flags = np.bincount(new.row, new.weight * ~is_planted(new.slip), size)
        # A false rule that is accepted brings as many false alarms as it flags traces.
        harm = np.prod([1 - probability, risk(flags), flags], axis=0)
        own = _first_to_catch(new, probability * self._worth(new) - harm, fact)
        shown, leads, rate = self._questions(probability * self._worth(own) - harm, probability)
        found = max(self._caught.sum(), UNSEEN_FAILURES / 3)
        # Several facts may catch the same, which then counts for the one that is asked first.
        adds = np.bincount(fact, self._worth(_first_to_catch(own, rate, np.zeros_like(fact))), size)[fact]
        chances = (probability * np.minimum(adds / (NOTICEABLE * found), 1))[leads]
        left = estimate.estimate(probability[undecided])
        return Forecast(
            State(rows, accepted, len(true), undecided, probability, left, self._target),
            rate * shown * (1 + 1e-6 * leads),
            stop=bool(HORIZON * rate.max() <= (1 - self._target) / self._target * found),
            askable=shown,
            shown=shown,
            fact=fact,
            finds=len(np.unique(fact[rows[accepted]])),
            finds_left=estimate.estimate(chances),
            next_cost=answers_for_next_find(probability[rate == rate.max()]),
            implied=implied,
            contradicted=contradicted,
        )

    def _uncaught(self, accepted: Ints, true: Ints, undecided: Bools) -> Slips:
        """Return the undecided rules' slips, each with the weight that the true rules leave of it."""
        row, slip, weight = self._slips
        kind, by_true, by_accepted = self._kind[row], np.isin(row, true), np.isin(row, accepted)
        self._caught = np.zeros(slip.max(initial=0) + 1)
        self._caught[slip[by_true]] = weight[by_true]
        by_kind = np.zeros((len(KIND), len(self._caught)), bool)
        by_kind[kind[by_accepted], slip[by_accepted]] = True
        again = (is_planted(slip) & ~by_kind[kind, slip]) * AGAIN ** by_kind.sum(0).clip(1)[slip]
        left = np.where(self._caught[slip], again, 1) * undecided[row]
        return some_of(Slips(row, slip, weight * left), left > 0)

    def _questions(self, gain: Floats, probability: Floats) -> tuple[Bools, Bools, Floats]:
        """Return by row whether its question shows it, whether it leads, and its gain for an answer."""
        fact, size = self._fact, len(self._fact)
        best, usual = np.zeros((2, size))
        np.maximum.at(best, fact, gain)
        np.maximum.at(usual, fact, probability * (gain == best[fact]))
        # A member costs a glance, and a whole answer if its verdict differs from that of the others.
        differs = np.maximum(np.minimum(probability, 1 - probability), usual[fact] - probability)
        order = np.flatnonzero(
            (gain > 0) & (gain / (1 / MOST_MEMBERS + differs) >= WORTH_SHOWING * best[fact])
        )
        order = order[np.lexsort((-gain[order], fact[order]))]
        place = np.arange(len(order)) - np.searchsorted(fact[order], fact[order])
        shown, leads = np.zeros((2, size), bool)
        shown[order[place < MOST_MEMBERS]], leads[order[place == 0]] = True, True
        answers = 1 + np.bincount(fact, (shown & ~leads) * differs, size)
        return shown, leads, (np.bincount(fact, gain * shown, size) / answers)[fact]

    def _worth(self, slips: Slips) -> Floats:
        """Return for each rule the weight of its slips."""
        planted, size = is_planted(slips.slip), len(self._fact)
        flags, notices = (np.bincount(slips.row, slips.weight * some, size) for some in (~planted, planted))
        worth: Floats = flags / (1 + flags / MANY_TRACES) + notices
        return worth

    def reasons(self, row: int) -> list[str]:
        """Say what the rule would add to those that the latest forecast took as accepted."""
        slips = self._slips.slip[self._slips.row == row]
        planted = is_planted(slips[self._caught[slips] == 0])
        flags, notices = int((~planted).sum()), int(planted.sum())
        return [
            *[f"flags {counted(flags, 'trace')} that no accepted rule does"] * bool(flags),
            *[f"would notice {counted(notices, 'more planted fault')}"] * bool(notices),
            *["the message speaks of a failure"] * bool(self._is_error[row]),
        ]

    def count_finds(self, forecast: Forecast, accepted: Sequence[int], implied: int) -> int:
        return len(np.unique(forecast.fact[list(accepted)]))


def _first_to_catch(slips: Slips, merit: Floats, group: Ints) -> Slips:
    """Within each group of rules, leave each slip to the one with most merit that catches it."""
    key = group[slips.row].astype(np.int64) << 32 | slips.slip
    order = np.lexsort((slips.row, -merit[slips.row], key))
    return some_of(slips, order[np.diff(key[order], prepend=-1) != 0])
