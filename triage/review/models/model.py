"""What every kind of review does: turn the answers so far into a forecast."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from threadpoolctl import ThreadpoolController

from triage.arrays import Bools, Floats, Ints
from triage.ranking.learner import Learner
from triage.stopping.state import Estimate, State, StopRule

Chains: TypeAlias = Mapping[int, tuple[int, ...]]
NO_ROWS = np.empty(0, np.int64)
_THREAD_POOLS = ThreadpoolController()


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Keep BLAS on one thread. The matrices are small, and on a busy machine threads wait for each other."""
    with _THREAD_POOLS.limit(limits=1, user_api="blas"):
        yield


@dataclass(frozen=True)
class Forecast:
    """What the answers so far say about every candidate, about what is left, and about stopping."""

    state: State
    priority: Floats
    """Ask the askable candidate where this is highest."""
    stop: bool
    askable: Bools
    """The undecided candidates that may lead a question."""
    shown: Bools
    """The undecided candidates that some question may show."""
    fact: Ints
    """For each candidate, a number that it shares with those that one question may ask with it."""
    finds: int
    finds_left: Estimate
    """Both count facts if the review asks for those, and else candidates."""
    next_cost: float
    """The answers that the next find is expected to take."""
    implied: Chains = field(default_factory=dict)
    """Candidates without a verdict that accepted ones imply, and by which."""
    contradicted: Chains = field(default_factory=dict)
    """Rejected candidates that accepted ones imply, and by which."""

    @classmethod
    def of_candidates(cls, state: State, priority: Floats, enough: StopRule) -> "Forecast":
        """The forecast of a review that is after every true candidate, and asks each alone."""
        undecided = state.undecided
        return cls(
            state,
            priority,
            stop=not undecided.any() or enough(state),
            askable=undecided,
            shown=undecided,
            fact=np.arange(len(undecided)),
            finds=state.found,
            finds_left=state.estimate,
            next_cost=answers_for_next_find(state.probability[undecided]),
        )

    @property
    def probability(self) -> Floats:
        return self.state.probability

    @property
    def undecided(self) -> Bools:
        return self.state.undecided

    @property
    def estimate(self) -> Estimate:
        return self.state.estimate


class Model(ABC):
    """One kind of review. Its forecast depends on the answers alone, whatever earlier calls were given."""

    learner: Learner
    find_noun = ""
    """What the review's finds are called, unless they are simply its candidates."""
    nothing_left = "every candidate has a verdict"
    """Why there is no further question."""
    not_worth_asking = ""
    """What to add, at the stop, about the finds that are probably left."""

    @on_one_thread()
    def update(
        self, rows: Ints, accepted: Bools, dismissed: Ints = NO_ROWS, scope: Ints | None = None
    ) -> Forecast:
        """Learn from the verdicts in `rows` and `accepted`, oldest first. `dismissed` rows teach nothing.

        `scope` has each rule's scope, where a reviewer may have changed some.
        """
        probability = self.learner.learn(rows, accepted)
        undecided = np.ones(len(probability), bool)
        undecided[rows] = undecided[dismissed] = False
        return self._forecast(rows, accepted, undecided, probability, scope)

    @abstractmethod
    def _forecast(
        self, rows: Ints, accepted: Bools, undecided: Bools, probability: Floats, scope: Ints | None
    ) -> Forecast:
        """Order the questions, estimate what is left and decide on the stop. It may change the arrays."""

    def asked_with(self, forecast: Forecast, row: int) -> Bools:
        """Which candidates the question that this one leads shows."""
        same: Bools = forecast.shown & (forecast.fact == forecast.fact[row])
        return same

    def is_closing(self, row: int) -> bool:
        """Whether this candidate's question asks of several classes that their objects are closed."""
        return False

    def count_finds(self, forecast: Forecast, accepted: Sequence[int], implied: int) -> int:
        """How many finds these accepted rows make, together with so many implied ones."""
        return len(accepted) + implied

    def alike(self, row: int) -> list[int]:
        """The accepted candidates that raised this one's probability most."""
        return []


def answers_for_next_find(chances: Floats) -> float:
    return 1 / max(float(chances.max(initial=0)), 1e-6)
