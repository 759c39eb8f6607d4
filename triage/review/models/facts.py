"""A review of a program's facts: it asks what would catch most, and stops when little more is to gain."""

from collections.abc import Sequence

import numpy as np

from triage.arrays import Bools, Floats, Ints
from triage.evidence.names import word_bags
from triage.mining.facts import in_common
from triage.ranking import worth
from triage.ranking.default import plausible
from triage.ranking.gaussian import NO_FACT_IS_REAL, GaussianLearner
from triage.ranking.kernel import Kernel
from triage.review.models.logic import Logic
from triage.review.models.model import Forecast, Model, answers_for_next_find, on_one_thread
from triage.session.ranked import Ranked
from triage.session.settings import Settings
from triage.stopping import estimate
from triage.stopping.state import State


class FactsModel(Model):
    learner: GaussianLearner
    find_noun = "fact"
    nothing_left = "nothing else could catch more"
    not_worth_asking = ", which would catch little more for their answers"

    @on_one_thread()
    def __init__(self, ranked: Ranked, slips: worth.Slips, settings: Settings) -> None:
        rules = ranked.rules
        self._logic, self._slips, self._target = Logic(rules, mined=True), slips, settings.target
        shared = in_common(rules) if rules.evidence["of_calls"].all() else ()
        kernel = Kernel(rules.evidence, rules.kind, rules.first, rules.then, word_bags(rules.names), shared)
        self.learner = GaussianLearner(ranked.probability, plausible(rules.evidence), kernel, NO_FACT_IS_REAL)

    def _forecast(
        self, rows: Ints, accepted: Bools, undecided: Bools, probability: Floats, scope: Ints | None
    ) -> Forecast:
        true, implied, contradicted = self._logic.follow(rows, accepted, undecided, scope)
        self._logic.doubt_refuted(probability, true, rows[~accepted])
        left, fact = estimate.estimate(probability[undecided]), self._logic.fact
        is_true, answered = np.zeros((2, len(fact)), bool)
        is_true[true], answered[rows] = True, True
        plan = worth.plan(self._slips, fact, probability, undecided, is_true, answered)
        finds, askable = len(np.unique(fact[rows[accepted]])), plan.priority > 0
        enough = estimate.little_to_gain(min(plan.found, finds), plan.gains, self._target)
        return Forecast(
            State(rows, accepted, len(true), undecided, probability, left, self._target),
            plan.priority,
            stop=enough or not askable.any(),
            askable=askable,
            shown=plan.shown,
            fact=fact,
            finds=finds,
            finds_left=estimate.estimate(plan.chances),
            next_cost=answers_for_next_find(plan.chances[:5]),
            implied=implied,
            contradicted=contradicted,
        )

    def count_finds(self, forecast: Forecast, accepted: Sequence[int], implied: int) -> int:
        return len(np.unique(forecast.fact[list(accepted)]))

    @on_one_thread()
    def alike(self, row: int) -> list[int]:
        return self.learner.raised_by(row)
