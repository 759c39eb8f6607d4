"""Accepted rules with the violations that the reviewed traces already have."""

from collections.abc import Callable

from triage.checking.baseline import with_known
from triage.errors import TriageError
from triage.export.outcome import Outcome
from triage.rules.listed import Listed


def baseline(outcome: Outcome, warn: Callable[[str], None]) -> list[Listed]:
    """The accepted rules, in their order, each with the violations that the reviewed traces have."""
    rules = [Listed(one.rule, one.scope) for one in outcome.rules]
    if outcome.reread:
        try:
            return with_known(rules, outcome.reread(), warn)
        except TriageError as error:
            warn(f"{error}. Until then, a check takes violations outside the sample for new ones.")
    return with_known(rules, [outcome.log] if outcome.log else [], warn)
