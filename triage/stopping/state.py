"""What a stop rule sees."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from triage.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Estimate:
    """The true candidates that are not yet accepted: `remaining`, in [low, high] at 90%."""

    remaining: float
    low: int
    high: int


@dataclass(frozen=True)
class State:
    rows: Ints
    """The answered candidates, oldest first."""
    accepted: Bools
    """Their verdicts."""
    found: int
    """Accepted candidates, the implied ones too."""
    undecided: Bools
    """For every candidate, whether it still lacks a verdict; a skipped one does."""
    probability: Floats
    """For every candidate."""
    estimate: Estimate
    target: float


StopRule: TypeAlias = Callable[[State], bool]
