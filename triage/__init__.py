"""Find the real rules among those mined from execution traces, in the fewest answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from triage.checking.check import check
    from triage.errors import TriageError
    from triage.evaluation.training import train
    from triage.review.loop import Candidate, Progress, Question, Review
    from triage.review.start import create, open
    from triage.rules.calls import Call
    from triage.rules.rule import Rule
    from triage.traces.read import read_log
    from triage.traces.reading import Reading

__all__ = [
    "Call",
    "Candidate",
    "Progress",
    "Question",
    "Reading",
    "Review",
    "Rule",
    "TriageError",
    "check",
    "create",
    "open",
    "read_log",
    "train",
]

# Names load on first use, so that `--help` and a recorded program never pay for numpy.
_HOMES = {
    "Call": "rules.calls",
    "Candidate": "review.loop",
    "Progress": "review.loop",
    "Question": "review.loop",
    "Reading": "traces.reading",
    "Review": "review.loop",
    "Rule": "rules.rule",
    "TriageError": "errors",
    "check": "checking.check",
    "create": "review.start",
    "open": "review.start",
    "read_log": "traces.read",
    "train": "evaluation.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'triage' has no attribute {name!r}")
    return getattr(import_module(f"triage.{_HOMES[name]}"), name)
