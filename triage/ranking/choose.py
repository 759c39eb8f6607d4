"""Learners and query strategies by name. Cheap to import: each one's libraries load when it is chosen."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.arrays import Evidence, Floats
    from triage.ranking.learner import Learner
    from triage.stopping.state import State

LEARNERS = ("default", "svm", "svm-undersample")
STRATEGIES = ("certainty", "uncertainty", "switch", "s-cal")
STARTS = ("prior", "random", "keywords")


def learner(
    name: str, *, documents: Sequence[str], numbers: Evidence, prior: Floats | None, seed: int
) -> Learner:
    """`documents` and `numbers` describe each candidate, and `prior` ranks them until the answers can."""
    _check("learner", name, LEARNERS)
    if name == "default":
        from triage.ranking.text import TextLearner

        return TextLearner(documents, numbers, prior, seed)
    from triage.ranking.published.svm import LinearSVM

    return LinearSVM(documents, numbers, prior, seed, undersample=name == "svm-undersample")


def strategy(
    name: str, start: str, keywords: Sequence[str], *, documents: Sequence[str], seed: int, learner: Learner
) -> Callable[[State], Floats]:
    """Each candidate's priority: the undecided one where it is highest is asked next."""
    from triage.ranking.published import strategies

    _check("strategy", name, STRATEGIES)
    _check("start", start, STARTS)
    later = strategies.SampledBatches(learner, seed) if name == "s-cal" else strategies.SIMPLE[name]
    if start == "prior" and not keywords:
        return later
    if start == "random" and keywords:
        raise TriageError("a random start takes no keywords: leave out one of the two")
    if start == "keywords" and not keywords:
        raise TriageError("a keyword start needs keywords: give them with --keywords")
    return strategies.started(strategies.opening(documents, keywords, seed), later)


def _check(what: str, name: str, names: Sequence[str]) -> None:
    if name not in names:
        raise TriageError(f"no {what} is called {name!r}: choose from {', '.join(names)}")
