"""The choices that a review was started with."""

from dataclasses import dataclass

from triage.rules.rule import KINDS, Kind


@dataclass(frozen=True)
class Settings:
    target: float = 0.95
    kinds: tuple[Kind, ...] = KINDS
    min_confidence: float | None = None
    votes: int = 1
    learner: str = "default"
    strategy: str = "certainty"
    start: str = "prior"
    keywords: tuple[str, ...] = ()
    stop_rule: str = "default"
    seed: int = 0
