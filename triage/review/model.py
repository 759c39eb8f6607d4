"""What the answers so far say about every candidate, about what is left, and about stopping."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Ints
from triage.candidates import Candidates
from triage.errors import TriageError
from triage.evidence.names import word_bags
from triage.mining.rule_list import RuleList
from triage.ranking import choose
from triage.ranking.default import plausible
from triage.ranking.gaussian import GaussianLearner
from triage.ranking.kernel import Kernel
from triage.ranking.learner import Learner
from triage.ranking.prior import Prior
from triage.rules.entailment import Entailment
from triage.session.settings import Settings
from triage.stopping import estimate, screening
from triage.stopping.state import Estimate, State, StopRule
from triage.traces.log import Log

NO_ROWS = np.empty(0, np.int64)
REFUTED = 0.2
"""One slip must not bury real rules, so what a rejection refutes only keeps this share of its probability."""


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
    implied: Mapping[int, tuple[int, ...]]
    """Candidates without a verdict that accepted ones imply, and by which."""
    contradicted: Mapping[int, tuple[int, ...]]
    """Rejected candidates that accepted ones imply, and by which."""
    stop: bool

    @property
    def probability(self) -> Floats:
        return self.state.probability

    @property
    def undecided(self) -> Bools:
        return self.state.undecided

    @property
    def estimate(self) -> Estimate:
        return self.state.estimate

    @property
    def next_cost(self) -> float:
        """The answers that the next find is expected to take."""
        return 1 / max(float((self.probability * self.undecided).max(initial=0)), 1e-6)


class Model:
    def __init__(self, candidates: Candidates, prior: Floats | None, settings: Settings) -> None:
        self._rules = rules = candidates if isinstance(candidates, RuleList) else None
        self._target = settings.target
        self._entailment: tuple[Ints, Entailment] | None = None
        self._plain = (settings.strategy, settings.start, settings.keywords) == ("certainty", "prior", ())
        self.learner: Learner
        documents: Sequence[str]
        if rules is not None and prior is not None and settings.learner == "default":
            kernel = Kernel(rules.evidence, rules.kind, rules.first, rules.then, word_bags(rules.names))
            self.learner = GaussianLearner(prior, plausible(rules.evidence), kernel)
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

    def update(
        self, rows: Ints, accepted: Bools, dismissed: Ints = NO_ROWS, scope: Ints | None = None
    ) -> Forecast:
        """`rows` and `accepted` are the verdicts that teach, oldest first; `dismissed` teach nothing."""
        probability = self.learner.learn(rows, accepted)
        undecided = np.ones(len(probability), bool)
        undecided[rows] = undecided[dismissed] = False
        entailment = self._entailment_in(scope)
        follows = entailment.implied(rows[accepted]) if entailment else {}
        implied = {row: chain for row, chain in follows.items() if undecided[row]}
        contradicted = {row: follows[row] for row in rows[~accepted].tolist() if row in follows}
        true = np.append(rows[accepted], np.fromiter(implied, np.int64))
        undecided[true] = False
        if entailment and isinstance(self.learner, GaussianLearner):
            probability[entailment.refuted(true, rows[~accepted])] *= REFUTED
            left = estimate.estimate(probability[undecided])
        else:
            left = screening.estimate(rows, accepted, undecided, probability)
        state = State(rows, accepted, len(true), undecided, probability, left, self._target)
        # A review opens on the most probable rule, and from then on weighs what an answer would imply.
        if entailment and self._plain and len(rows):
            certain = probability * undecided
            certain[true] = 1
            priority = entailment.priority(certain)
        else:
            priority = self._strategy(state)
        return Forecast(state, priority, implied, contradicted, not undecided.any() or self._stop(state))

    def alike(self, row: int) -> list[int]:
        """The accepted candidates that raised this one's probability most."""
        return self.learner.raised_by(row) if isinstance(self.learner, GaussianLearner) else []

    def _entailment_in(self, scope: Ints | None) -> Entailment | None:
        if (rules := self._rules) is None:
            return None
        scope = rules.scope if scope is None else scope
        if self._entailment is None or not np.array_equal(scope, self._entailment[0]):
            self._entailment = (
                scope.copy(),
                Entailment(rules.names, rules.kind, rules.first, rules.then, scope, rules.rich),
            )
        return self._entailment[1]


def _published(name: str) -> StopRule:
    from triage.papers.stop_rules import RULES

    if name not in RULES:
        raise TriageError(f"no stop rule is called {name!r}: choose from default, {', '.join(RULES)}")
    return RULES[name]
