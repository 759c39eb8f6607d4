"""What the answers so far say about every candidate, about what is left, and about stopping."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from threadpoolctl import ThreadpoolController

from triage.arrays import Bools, Evidence, Floats, Ints
from triage.errors import TriageError
from triage.evidence.names import word_bags
from triage.mining.facts import facts, guaranteed, in_common
from triage.mining.rule_list import RuleList
from triage.ranking import choose, worth
from triage.ranking.default import plausible
from triage.ranking.gaussian import NO_FACT_IS_REAL, NONE_IS_REAL, GaussianLearner
from triage.ranking.kernel import Kernel
from triage.ranking.learner import Learner
from triage.ranking.prior import Prior
from triage.ranking.worth import Slips
from triage.rules.entailment import Entailment
from triage.session.contents import Contents
from triage.session.settings import Settings
from triage.stopping import estimate, screening
from triage.stopping.state import Estimate, State, StopRule
from triage.traces.log import Log

Chains: TypeAlias = Mapping[int, tuple[int, ...]]
NO_ROWS = np.empty(0, np.int64)
REFUTED = 0.2
"""A rule that a rejection refutes keeps this share of its probability, since the rejection may be wrong."""
_THREAD_POOLS = ThreadpoolController()


@contextmanager
def _on_one_thread() -> Iterator[None]:
    """The learners' matrices are small. On a busy machine, several threads mostly wait for each other."""
    with _THREAD_POOLS.limit(limits=1, user_api="blas"):
        yield


def ranker_evidence(needs_measures: bool, rules: RuleList, log: Log) -> Evidence:
    if not needs_measures:
        return rules.evidence
    from triage.papers.measures import measures

    return measures(log, rules.kind, rules.first, rules.then, rules.scope)


def prior_probability(prior: Prior, rules: RuleList, log: Log) -> Floats:
    return prior.probability(ranker_evidence(prior.needs_measures, rules, log))


@dataclass(frozen=True)
class Forecast:
    state: State
    priority: Floats
    """Ask the undecided candidate where this is highest."""
    implied: Chains
    """Candidates without a verdict that accepted ones imply, and by which."""
    contradicted: Chains
    """Rejected candidates that accepted ones imply, and by which."""
    stop: bool
    askable: Bools
    """The undecided candidates that are worth a question."""
    fact: Ints
    """For each candidate, the first row of its fact."""
    shown: Bools | None
    """In a review that asks for facts, the rules that their facts' questions would show."""
    finds: int
    finds_left: Estimate
    """In facts if the review asks for those, and else in candidates."""
    next_cost: float
    """The answers that the next find is expected to take."""

    @property
    def probability(self) -> Floats:
        return self.state.probability

    @property
    def undecided(self) -> Bools:
        return self.state.undecided

    @property
    def estimate(self) -> Estimate:
        return self.state.estimate


class Model:
    @_on_one_thread()
    def __init__(self, contents: Contents, settings: Settings) -> None:
        candidates, prior, self._slips = contents.candidates, contents.probability, contents.slips
        self._size = len(candidates)
        self._rules = rules = contents.rules
        mined = rules is not None and not contents.about.listing
        self._guaranteed = np.flatnonzero(guaranteed(rules)) if rules is not None and mined else NO_ROWS
        self._target = settings.target
        self._entailment: tuple[Ints, Entailment, Ints] | None = None
        self._plain = (settings.strategy, settings.start, settings.keywords) == ("certainty", "prior", ())
        self.learner: Learner
        documents: Sequence[str]
        if rules is not None and prior is not None and settings.learner == "default":
            shared = in_common(rules) if self._slips and rules.evidence["of_calls"].all() else ()
            kernel = Kernel(
                rules.evidence, rules.kind, rules.first, rules.then, word_bags(rules.names), shared
            )
            self.learner = GaussianLearner(
                prior, plausible(rules.evidence), kernel, NO_FACT_IS_REAL if self._slips else NONE_IS_REAL
            )
            documents, enough = [] if self._plain else candidates.documents, estimate.enough
        else:
            documents, enough = candidates.documents, screening.enough
            self.learner = choose.learner(
                settings.learner,
                documents=documents,
                numbers=candidates.evidence,
                prior=None if rules is None else prior,
                seed=settings.seed,
            )
        self._strategy = choose.strategy(
            settings.strategy,
            settings.start,
            settings.keywords,
            documents=documents,
            seed=settings.seed,
            learner=self.learner,
        )
        self._stop = enough if settings.stop_rule == "default" else _published(settings.stop_rule)

    @_on_one_thread()
    def update(
        self, rows: Ints, accepted: Bools, dismissed: Ints = NO_ROWS, scope: Ints | None = None
    ) -> Forecast:
        """`rows` and `accepted` are the verdicts that teach, oldest first; `dismissed` teach nothing."""
        probability = self.learner.learn(rows, accepted)
        undecided = np.ones(len(probability), bool)
        undecided[rows] = undecided[dismissed] = False
        entailment, fact = self._in_scope(scope)
        follows = entailment.implied(rows[accepted]) if entailment else {}
        implied = {row: chain for row, chain in follows.items() if undecided[row]}
        rejected = rows[~accepted]
        contradicted = {row: follows[row] for row in rejected[np.isin(rejected, list(follows))].tolist()}
        true = np.append(rows[accepted], np.fromiter(implied, np.int64))
        undecided[true] = undecided[self._guaranteed] = False
        if entailment and isinstance(self.learner, GaussianLearner):
            probability[entailment.refuted(true, rejected)] *= REFUTED
            left = estimate.estimate(probability[undecided])
        else:
            left = screening.estimate(rows, accepted, undecided, probability)
        state = State(rows, accepted, len(true), undecided, probability, left, self._target)
        if self._slips is not None:
            return self._for_facts(self._slips, state, fact, true, implied, contradicted)
        # A review opens on the most probable rule, and from then on weighs what an answer would imply.
        if entailment and self._plain and len(rows):
            certain = probability * undecided
            certain[true] = 1
            priority = entailment.priority(certain)
        else:
            priority = self._strategy(state)
        stop, cost = not undecided.any() or self._stop(state), _cost(probability[undecided])
        return Forecast(
            state, priority, implied, contradicted, stop, undecided, fact, None, len(true), left, cost
        )

    def _for_facts(
        self, slips: Slips, state: State, fact: Ints, true: Ints, implied: Chains, contradicted: Chains
    ) -> Forecast:
        is_true, answered = np.zeros((2, len(fact)), bool)
        is_true[true], answered[state.rows] = True, True
        plan = worth.plan(slips, fact, state.probability, state.undecided, is_true, answered)
        found, askable = len(np.unique(fact[state.rows[state.accepted]])), plan.priority > 0
        stop = not askable.any() or estimate.little_to_gain(min(plan.found, found), plan.gains, state.target)
        counts = found, estimate.estimate(plan.chances), _cost(plan.chances[:5])
        return Forecast(state, plan.priority, implied, contradicted, stop, askable, fact, plan.shown, *counts)

    @_on_one_thread()
    def alike(self, row: int) -> list[int]:
        """The accepted candidates that raised this one's probability most."""
        return self.learner.raised_by(row) if isinstance(self.learner, GaussianLearner) else []

    def _in_scope(self, scope: Ints | None) -> tuple[Entailment | None, Ints]:
        """What follows from what, and each candidate's fact."""
        if (rules := self._rules) is None:
            return None, np.arange(self._size)
        scope = rules.scope if scope is None else scope
        if self._entailment is None or not np.array_equal(scope, self._entailment[0]):
            entailment = Entailment(rules.names, rules.kind, rules.first, rules.then, scope, rules.rich)
            self._entailment = scope.copy(), entailment, facts(rules, scope)
        return self._entailment[1:]


def _cost(chances: Floats) -> float:
    return 1 / max(float(chances.max(initial=0)), 1e-6)


def _published(name: str) -> StopRule:
    from triage.papers.stop_rules import RULES

    if name not in RULES:
        raise TriageError(f"no stop rule is called {name!r}: choose from default, {', '.join(RULES)}")
    return RULES[name]
