"""The default learner for rules: a Gaussian process on the log-odds, with the prior as its mean.

A second process assumes that the prior is wrong for this project. The two are mixed by how well
each foresaw the answers, so that a wrong prior costs a few questions and not the review.
"""

from functools import cached_property

import numpy as np

from triage.arrays import Bools, Floats, Ints
from triage.ranking.default import SHARPNESS
from triage.ranking.kernel import Kernel, Sample
from triage.ranking.learner import unchanged
from triage.ranking.posterior import Posterior, shrink
from triage.ranking.summary import Summary
from triage.scaling import logit, sigmoid

LIKELIEST = 4800
STAND_INS = 200
"""The pool that is scored: the likeliest rules, and some of the rest. Each other moves with the nearest."""
FIRST_EPOCH, EPOCH = 512, 256
"""How many answers are held exactly. They then go into the summary, so that later ones cost no more."""
PRIOR_IS_WRONG, NONE_IS_REAL = 0.04, 0.1
"""The odds of each against a right prior, before any answer."""
NEGLIGIBLE = 1e-4
SLIP = 0.05
"""No answer counts as less probable than this, so that a few slips cannot discredit the prior."""


class _Process:
    """One assumption about the prior, and what this epoch's answers make of it on the pool."""

    def __init__(self, mean: Floats, log_odds: float, capacity: int) -> None:
        self.mean, self._log_odds, self.posterior = mean, log_odds, Posterior(capacity)
        self.on_pool: tuple[Floats, Floats] | None = None
        """How far the pool's log-odds have moved, and their variance."""
        self.applied = 0

    def log_odds(self, answers: int) -> float:
        """That this assumption is the right one, after so many of the epoch's answers."""
        return self._log_odds + float(np.log(np.maximum(self.posterior.foreseen[:answers], SLIP)).sum())

    def move_to(self, answers: int, to_pool: Floats) -> None:
        """Add answers' effects on the pool, or take them back, until it shows the first so many."""
        if self.on_pool and answers != self.applied:
            (low, high), sign = sorted((answers, self.applied)), np.sign(answers - self.applied)
            (shift, variance), whitened = (
                self.on_pool,
                self.posterior.whiten[low:high, :high] @ to_pool[:high],
            )
            shift += sign * (self.posterior.surprise[low:high] @ whitened)
            variance -= sign * np.einsum("ij,ij->j", whitened, whitened)
            self.applied = answers


class GaussianLearner:
    def __init__(self, prior: Floats, plausible: Floats | None, kernel: Kernel) -> None:
        """`plausible` weighs the rules against each other in case the prior is wrong.

        With None the prior is trusted, also in that some rules are real.
        """
        self._prior, self._kernel = prior, kernel
        order = np.argsort(-prior, kind="stable")
        self._rest = order[LIKELIEST:]
        self._stand_ins = self._rest[:: len(self._rest) // STAND_INS + 1]
        self._pool = np.append(order[:LIKELIEST], self._stand_ins)
        self._to_pool = np.zeros((FIRST_EPOCH, len(self._pool)))
        """The covariance between the epoch's answers and the pool."""
        scale = SHARPNESS * shrink(np.array(kernel.variance))
        wrong = [] if plausible is None else [plausible * min(prior.sum() / plausible.sum(), 0.5)]
        self._means = [logit(assumed.astype(float)) / scale for assumed in (prior, *wrong)]
        self._forget()

    def learn(self, rows: Ints, accepted: Bools) -> Floats:
        try:
            self._catch_up(rows, accepted)
            return self._probability() if len(rows) else self._prior.astype(float)
        except BaseException:
            self._forget()  # After Ctrl-C, answers that were half absorbed must not pass for known.
            raise

    def held_out(self) -> Floats:
        """An answer in the summary is judged by the others as they stood at the end of its epoch."""
        recent = np.zeros(self._recent)
        for trust, process in self._trusted():
            mean, variance = process.posterior.left_out(self._recent)
            recent += trust * sigmoid(SHARPNESS * mean * shrink(variance))
        return np.append(self._earlier_held_out, recent)

    def raised_by(self, row: int) -> list[int]:
        """The accepted candidates that moved this one's log-odds up most, the strongest first."""
        others = self._accepted & (self._rows != row)
        alike = self._kernel(*map(self._kernel.sample, (np.array([row]), self._rows[others])))[0]
        pulls = self._weights()[others] * alike
        notable = np.count_nonzero(pulls > max(0.05, pulls.max(initial=0) / 3))
        return [int(other) for other in self._rows[others][np.argsort(-pulls, kind="stable")[:notable]]]

    @property
    def _recent(self) -> int:
        """The number of this epoch's answers."""
        return len(self._rows) - self._start

    def _forget(self) -> None:
        self._rows: Ints = np.empty(0, np.int64)
        self._accepted: Bools = np.empty(0, bool)
        self._start, self._end = 0, FIRST_EPOCH
        self._earlier_weights: Floats = np.empty(0)
        self._earlier_held_out: Floats = np.empty(0)
        self._processes = [
            _Process(mean, np.log(odds), FIRST_EPOCH)
            for mean, odds in zip(self._means, (1, PRIOR_IS_WRONG), strict=False)
        ]

    def _catch_up(self, rows: Ints, accepted: Bools) -> None:
        kept = unchanged(rows, accepted, self._rows, self._accepted)
        if kept < self._start or 0 < self._start == len(rows):
            self._forget()
            kept = 0
        for process in self._processes:
            process.move_to(min(kept - self._start, process.applied), self._to_pool)
        while len(rows) > self._end:
            self._absorb(rows[: self._end], accepted[: self._end], kept)
            self._summarise()
            kept = self._start
        self._absorb(rows, accepted, kept)
        if kept < len(rows):
            new = self._kernel.sample(rows[kept:])
            explained = self._summary.explained_to_pool(new) if self._start else 0
            self._to_pool[kept - self._start : self._recent] = self._kernel(new, self._of_pool) - explained
        if len(rows) == FIRST_EPOCH:
            self._summary.forget()  # This sets it up, so that the next answer need not wait for that too.

    def _absorb(self, rows: Ints, accepted: Bools, kept: int) -> None:
        self._rows, self._accepted = np.array(rows, np.int64), np.array(accepted, bool)
        if len(new := rows[kept:]):
            epoch, start = self._kernel.sample(rows[self._start :]), kept - self._start
            shift, explained = self._summary.explained(epoch, start) if self._start else (0, 0)
            between = self._kernel(self._kernel.sample(new), epoch) - explained
            for process in self._processes:
                process.posterior.absorb(start, between.T, process.mean[new] + shift, accepted[kept:])

    def _summarise(self) -> None:
        """End the epoch. By now it is clear which assumption fits better, and only that one goes on."""
        self._earlier_weights, self._earlier_held_out = self._weights(), self.held_out()
        best = max(self._processes, key=lambda process: process.log_odds(self._recent))
        if not self._start:
            self._summary.forget()
        self._summary.add(self._kernel.sample(self._rows[self._start :]), best.posterior)
        self._processes = [_Process(best.mean, best.log_odds(self._recent), EPOCH)]
        self._start, self._end = self._end, self._end + EPOCH

    def _probability(self) -> Floats:
        probability, size = np.zeros(len(self._prior)), len(self._pool)
        for trust, process in self._trusted():
            shift, variance = process.on_pool = process.on_pool or (
                self._summary.on_pool()
                if self._start
                else (np.zeros(size), np.full(size, self._kernel.variance))
            )
            process.move_to(self._recent, self._to_pool)
            odds = (process.mean + shift[self._follows]) * (SHARPNESS * shrink(variance))[self._follows]
            # The last digits depend on whether answers came singly or in blocks, and must not break ties.
            probability += trust * sigmoid(odds.round(6))
        return probability

    def _weights(self) -> Floats:
        """How hard each answer pulls the candidates that are like it."""
        recent = sum(trust * process.posterior.weights(self._recent) for trust, process in self._trusted())
        return np.append(self._earlier_weights, recent)

    def _trusted(self) -> list[tuple[float, _Process]]:
        """Each process's chance of being the right one. The rest is the chance that no rule is real."""
        odds = np.array([process.log_odds(self._recent) for process in self._processes])
        none = np.log(NONE_IS_REAL) if self._means[1:] and not self._accepted.any() else -np.inf
        trusts = np.exp(odds - np.logaddexp.reduce([*odds, none])).astype(np.float32)
        kept = trusts >= NEGLIGIBLE * trusts.max()
        return [(trusts[at], each) for at, each in enumerate(self._processes) if kept[at]]

    @cached_property
    def _of_pool(self) -> Sample:
        return self._kernel.sample(self._pool)

    @cached_property
    def _summary(self) -> Summary:
        return Summary(self._kernel, self._of_pool, self._pool)

    @cached_property
    def _follows(self) -> Ints:
        """For each candidate, the member of the pool that it moves with."""
        follows = np.zeros(len(self._prior), np.intp)
        if len(self._rest):
            rest = np.sort(self._rest)
            follows[rest] = LIKELIEST + self._kernel.nearest(rest, self._stand_ins)
        follows[self._pool] = np.arange(len(self._pool))
        return follows
