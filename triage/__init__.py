"""Find the real rules among those mined from execution traces, in the fewest answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from triage.errors import TriageError
    from triage.evaluation.training import train
    from triage.review.loop import Candidate, Progress, Review
    from triage.review.start import create, open

__all__ = ["Candidate", "Progress", "Review", "TriageError", "create", "open", "train"]

# Names load on first use, so that `--help` and a recorded program never pay for numpy.
_HOMES = {
    "Candidate": "review.loop",
    "Progress": "review.loop",
    "Review": "review.loop",
    "TriageError": "errors",
    "create": "review.start",
    "open": "review.start",
    "train": "evaluation.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'triage' has no attribute {name!r}")
    return getattr(import_module(f"triage.{_HOMES[name]}"), name)
