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

LIKELY = 0.7
"""Once a fact is accepted, only a member this probable brings it up again."""
SOON = 0.3
"""A closing that is this probable is sure to be asked."""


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
        left, fact = estimate.estimate(probability[undecided]), self._topics.fact
        is_true = np.zeros(len(fact), bool)
        is_true[true] = True
        question, eligible = self._topics.question, self._still_open(undecided, rows, true, probability)
        plan = worth.plan(self._slips, question, probability, eligible, is_true, self._independent)
        finds, askable = len(np.unique(fact[rows[accepted]])), plan.priority > 0
        latest = rows[np.flatnonzero(accepted).max(initial=-1) + 1 :]
        in_vain = len(np.setdiff1d(question[latest], question[rows[accepted][-1:]]))
        enough = estimate.enough_facts(
            min(plan.found, finds), plan.gains, plan.chances, in_vain, self._target
        )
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

    def _still_open(self, undecided: Bools, answered: Ints, true: Ints, probability: Floats) -> Bools:
        """Return the rules that no earlier question has dealt with, and that wait for no better one."""
        still_open = undecided & ~self._dealt_with(answered, true, probability)
        topics, rules = self._topics, self._rules
        # "`release` needs `acquire_read`" would fail on every correct use of `acquire_write`.
        too_narrow = (rules.evidence["has_wider_form"] > 0) & (rules.evidence["mended"] > 0)
        still_open &= topics.owed | topics.forbids | ~too_narrow
        # A question shows only the likeliest way in which a class is closed.
        for rival in topics.rivals:
            closings = np.flatnonzero(still_open & topics.closing)
            still_open[worth.beyond_the_likeliest(closings, rival, probability, 1)] = False
        # A likely closing, or a likelier `begin`, is asked before what else is followed by its ending.
        leads = topics.closing | topics.owed & (rules.evidence["undoes"] > 0)
        ahead, first = np.zeros(len(rules.names)), still_open & leads
        np.maximum.at(
            ahead, rules.then[first], np.where(topics.closing, probability > SOON, probability)[first]
        )
        still_open &= leads | ~topics.owed | (probability > ahead[rules.then])
        return still_open

    def _dealt_with(self, answered: Ints, true: Ints, probability: Floats) -> Bools:
        """Return the rules that would only repeat an earlier question in other words."""
        (fact, _, closing, owed, forbids, pair, rivals), rules = self._topics, self._rules
        closed, refused = true[closing[true]], np.setdiff1d(answered[closing[answered]], true)
        ends = [rules.codes[call.name] for row in closed for call in rules.rule(row).thens]
        # A no to a base class leaves its subclasses open.
        no_end = np.isin(rules.then, np.setdiff1d(rules.then[refused], ends))
        no_end &= ~(column(rules.evidence, "repeats_base") > 0)
        is_closed = np.logical_or(*(np.isin(rival, rival[closed]) for rival in rivals))
        ended = np.where(closing, is_closed | no_end, np.isin(rules.then, ends))
        # What an opening owes, its constructor does not.
        undone = rules.then[true[owed[true] & (rules.evidence["undoes"][true] > 0)]]
        ended |= (rules.evidence["other_constructs"] > 0) & np.isin(rules.then, undone)
        dealt_with: Bools = owed & (ended | np.isin(pair, pair[answered[owed[answered]]]))
        # All that one call rules out is one topic. The likely rest of an accepted topic stay open, since
        # its members may be answered one at a time.
        for topic in (fact, np.where(forbids, -1 - rules.first, fact)):
            goes_on = np.isin(topic, topic[true]) & (probability >= LIKELY)
            dealt_with |= np.isin(topic, topic[answered]) & ~goes_on
        return dealt_with

    def is_closing(self, row: int) -> bool:
        return bool(self._topics.closing[row])

    def count_finds(self, forecast: Forecast, accepted: Sequence[int], implied: int) -> int:
        return len(np.unique(self._topics.fact[list(accepted)]))

    @on_one_thread()
    def alike(self, row: int) -> list[int]:
        return self.learner.raised_by(row)
