"""What the answers so far say about every candidate, about what is left, and about stopping."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Ints
from triage.errors import TriageError
from triage.mining.rule_list import RuleList
from triage.mining.wording import bags
from triage.mining.words import parse
from triage.ranking import choose
from triage.ranking.default import related
from triage.ranking.gaussian import GaussianLearner
from triage.ranking.kernel import Kernel
from triage.ranking.learner import Learner
from triage.ranking.prior import Prior
from triage.rules.entailment import Entailment
from triage.session.settings import Settings
from triage.stopping import estimate, screening
from triage.stopping.state import Estimate, State, StopRule
from triage.tables.table import Table
from triage.traces.log import Log

NO_ROWS = np.empty(0, np.int64)
REFUTED = 0.2


def ranker_evidence(needs_measures: bool, rules: RuleList, log: Log) -> Evidence:
    if not needs_measures:
        return rules.evidence
    from triage.mining.measures import measures

    return measures(log, rules.kind, rules.first, rules.then, rules.scope)


def prior_probability(prior: Prior, rules: RuleList, log: Log) -> Floats:
    return prior.probability(ranker_evidence(prior.needs_measures, rules, log))


@dataclass(frozen=True)
class Belief:
    state: State
    priority: Floats
    """Ask the undecided candidate where this is highest."""
    implied: Mapping[int, tuple[int, ...]]
    """Candidates without a verdict that accepted ones imply, and by which."""
    contradicted: Mapping[int, tuple[int, ...]]
    """Rejected candidates that accepted ones imply, and by which."""
    next_cost: float
    """The answers that the next find is expected to take."""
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


class Believer:
    def __init__(self, candidates: RuleList | Table, prior: Floats | None, settings: Settings) -> None:
        self._rules = candidates if isinstance(candidates, RuleList) else None
        self._target = settings.target
        self._entailment: Entailment | None = None
        self._scope: Ints = NO_ROWS
        self._plain = plain = (settings.strategy, settings.start, settings.keywords) == (
            "certainty",
            "prior",
            (),
        )
        gaussian = self._rules is not None and prior is not None and settings.learner == "default"
        documents = [] if plain and gaussian else _documents(candidates)
        self.learner: Learner
        if gaussian:
            assert self._rules is not None and prior is not None
            self.learner = GaussianLearner(prior, related(self._rules.evidence), _kernel(self._rules))
        else:
            self.learner = choose.learner(
                settings.learner,
                documents=documents,
                numbers=candidates.evidence,
                prior=prior if self._rules else None,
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
        self._stop = _stop_rule(settings.stop_rule, estimate.enough if gaussian else screening.enough)
        self._rows, self._accepted = NO_ROWS, np.empty(0, bool)

    def update(
        self, rows: Ints, accepted: Bools, dismissed: Ints = NO_ROWS, scope: Ints | None = None
    ) -> Belief:
        """`rows` and `accepted` are the verdicts that teach, oldest first; `dismissed` teach nothing."""
        self._rows, self._accepted = rows, accepted = np.asarray(rows, np.int64), np.asarray(accepted, bool)
        probability = self.learner.learn(rows, accepted)
        undecided = np.ones(len(probability), bool)
        undecided[rows] = undecided[np.asarray(dismissed, np.int64)] = False
        entailment = self._entailment_in(scope)
        follows = entailment.implied(rows[accepted]) if entailment else {}
        implied = {row: chain for row, chain in follows.items() if undecided[row]}
        contradicted = {row: follows[row] for row in rows[~accepted].tolist() if row in follows}
        undecided[list(implied)] = False
        if entailment:
            # One slip must not bury real rules, so what a rejection refutes is only demoted.
            refuted = entailment.refuted(
                np.append(rows[accepted], list(implied)).astype(int), rows[~accepted]
            )
            probability[refuted] *= REFUTED
        if isinstance(self.learner, GaussianLearner):
            left = estimate.estimate(probability[undecided])
        else:
            left = screening.estimate(rows, accepted, undecided, probability)
        found = int(accepted.sum()) + len(implied)
        state = State(rows, accepted, found, undecided, probability, left, self._target)
        next_cost = 1 / max(float(probability.max(initial=0, where=undecided)), 1e-6)
        stop = not undecided.any() or self._stop(state)
        if entailment and self._plain:
            settled = probability * undecided
            settled[rows[accepted]] = settled[list(implied)] = 1
            priority = entailment.priority(settled)
        else:
            priority = self._strategy(state)
        return Belief(state, priority, implied, contradicted, next_cost, stop)

    def alike(self, row: int) -> list[int]:
        """The accepted candidates that raised this one's probability most."""
        if not isinstance(self.learner, GaussianLearner):
            return []
        pulls = self.learner.pulls(row) * self._accepted * (self._rows != row)
        order = np.argsort(-pulls, kind="stable")
        return [int(self._rows[at]) for at in order if pulls[at] > max(0.05, pulls.max() / 3)]

    def _entailment_in(self, scope: Ints | None) -> Entailment | None:
        if self._rules is not None:
            scope = self._rules.scope if scope is None else scope
            if self._entailment is None or not np.array_equal(scope, self._scope):
                self._scope = scope.copy()
                self._entailment = Entailment(self._rules.kind, self._rules.first, self._rules.then, scope)
        return self._entailment


def _kernel(rules: RuleList) -> Kernel:
    words = bags([[word.removesuffix("s") for word in parse(name).words] or [name] for name in rules.names])
    return Kernel(rules.evidence, rules.kind, rules.first, rules.then, words)


def _documents(candidates: RuleList | Table) -> list[str]:
    if isinstance(candidates, Table):
        return list(candidates.documents)
    return [" ".join(candidates.rule(row)) for row in range(len(candidates))]


def _stop_rule(name: str, default: StopRule) -> StopRule:
    if name == "default":
        return default
    from triage.stopping.published import RULES

    if name not in RULES:
        raise TriageError(f"no stop rule is called {name!r}: choose from default, {', '.join(RULES)}")
    return RULES[name]
