"""Evidence from the rule's own form. `same_object` is unknown in a log without objects."""

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Reason
from triage.evidence.subject import Subject
from triage.rules.scope import TRACE

REASONS: list[Reason] = []


def columns(subject: Subject, known: Evidence) -> dict[str, Floats | Bools]:
    rules = subject.rules
    rich = np.zeros(len(rules), bool)
    rich[list(rules.rich)] = True
    return {
        "same_object": rules.scope != TRACE
        if "object" in subject.tally.counts
        else np.full(len(rules), np.nan),
        "looks_ahead": subject.looks_ahead,
        "about_pair": subject.asks_order,
        "rich": rich,
    }
