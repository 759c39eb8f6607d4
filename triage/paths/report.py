"""What the check of paths returns."""

from typing import Literal, NamedTuple, TypeAlias

from triage.rules.calls import Clause
from triage.rules.listed import Listed
from triage.source.site import Site

Way: TypeAlias = Literal["raises", "handles", "returns", "calls"]
"""How a path breaks a rule: it leaves by an accident, by an error that it foresees or plainly, or a call is
wrong."""
WAYS: tuple[Way, ...] = ("calls", "returns", "handles", "raises")
"""The worst first."""
ON_ERROR = WAYS[2:]


class Report(NamedTuple):
    listed: Listed
    clause: Clause
    event: str
    """The event that owes, or that is wrong."""
    site: Site
    """The line that owes or errs."""
    origin: Site
    """Where the event itself is, which may be in a function that the line calls."""
    way: Way
    words: str
    """The path, as in "if `parse()` on line 42 raises"."""
    is_sure: bool
    worse: "Report | None" = None
    """An unsure report on the same line whose way is worse, so that knowing this one does not excuse it."""
