"""Every source of evidence. Each is one file, with `columns` and `REASONS`, and is registered here.

A value that a log cannot tell is NaN, and so is a column that a session or a prior does not have.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from triage.arrays import Floats
from triage.evidence import counts, form, names, structure
from triage.evidence.subject import Subject
from triage.mining.rule_list import RuleList
from triage.mining.tally import Tally

SOURCES = (form, names, structure, counts)
"""Each may read the columns of those before it."""
REASONS = [reason for source in SOURCES for reason in source.REASONS]


def with_evidence(rules: RuleList, tally: Tally, asks_order: Sequence[bool] | bool = False) -> RuleList:
    subject = Subject(rules, tally, np.broadcast_to(np.asarray(asks_order, bool), len(rules)))
    known: dict[str, Floats] = {}
    for source in SOURCES:
        known |= {name: values.astype(np.float32) for name, values in source.columns(subject, known).items()}
    return replace(rules, evidence=known)
