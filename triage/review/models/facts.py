"""A review of a program's facts: it asks what would catch most, and stops when little more is to gain."""

from collections.abc import Sequence

import numpy as np

from triage.arrays import Bools, Floats, Ints, column
from triage.evidence.names import word_bags
from triage.mining.facts import in_common, topics
from triage.ranking import worth
from triage.ranking.default import plausible
from triage.ranking.gaussian import GaussianLearner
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
        self._rules, self._topics = rules, topics(rules, rules.scope)
        self._independent = self._topics.closing | self._topics.owed & (
            column(rules.evidence, "pivot_saves") + rules.evidence["undoes"] > 0
        )
        shared = in_common(rules) if rules.evidence["of_calls"].all() else ()
        kernel = Kernel(rules.evidence, rules.kind, rules.first, rules.then, word_bags(rules.names), shared)
        # Among a program's calls, what merely holds is no better a guess than a prior that has erred.
        self.learner = GaussianLearner(
            ranked.probability, None if shared else plausible(rules.evidence), kernel
        )

    def _forecast(
        self, rows: Ints, accepted: Bools, undecided: Bools, probability: Floats, scope: Ints | None
    ) -> Forecast:
        true, implied, contradicted = self._logic.follow(rows, accepted, undecided, scope)
        self._logic.doubt_refuted(probability, true, rows[~accepted])
        left, (fact, closing, _, _, owner) = estimate.estimate(probability[undecided]), self._topics
        is_true = np.zeros(len(fact), bool)
        is_true[true] = True
        question = np.where(closing, 0, fact)
        eligible = undecided & self._still_open(rows, true, probability)
        eligible[worth.beyond_the_likeliest(np.flatnonzero(eligible & closing), owner, probability, 1)] = (
            False
        )
        plan = worth.plan(self._slips, question, probability, eligible, is_true, self._independent)
        finds, askable = len(np.unique(fact[rows[accepted]])), plan.priority > 0
        latest = rows[np.flatnonzero(accepted).max(initial=-1) + 1 :]
        in_vain = len(np.setdiff1d(question[latest], question[rows[accepted][-1:]]))
        enough = estimate.enough_facts(min(plan.found, finds), plan.gains, in_vain, self._target)
        return Forecast(
            State(rows, accepted, len(true), undecided, probability, left, self._target),
            plan.priority,
            stop=enough or not askable.any(),
            askable=askable,
            shown=plan.shown,
            fact=question,
            finds=finds,
            finds_left=estimate.estimate(plan.chances),
            next_cost=answers_for_next_find(plan.chances[:5]),
            implied=implied,
            contradicted=contradicted,
        )

    def _still_open(self, answered: Ints, true: Ints, probability: Floats) -> Bools:
        """The rules that no earlier question has dealt with."""
        (fact, closing, owed, pair, owner), rules = self._topics, self._rules
        ends = [rules.codes[call.name] for row in true[closing[true]] for call in rules.rule(row).thens]
        is_decided = np.where(closing, np.isin(owner, owner[true[closing[true]]]), np.isin(rules.then, ends))
        refused = np.setdiff1d(answered[closing[answered]], true)
        is_decided |= closing & np.isin(rules.then, np.setdiff1d(rules.then[refused], ends))
        settled = owed & (np.isin(pair, pair[answered[owed[answered]]]) | is_decided)
        return ~settled & ~np.isin(fact, fact[answered])

    def is_closing(self, row: int) -> bool:
        return bool(self._topics.closing[row])

    def count_finds(self, forecast: Forecast, accepted: Sequence[int], implied: int) -> int:
        return len(np.unique(self._topics.fact[list(accepted)]))

    @on_one_thread()
    def alike(self, row: int) -> list[int]:
        return self.learner.raised_by(row)
