"""Every source of evidence. Each is one file, and is registered here.

A source has `columns`, the `WEIGHED` ones of them with what each is expected to add, and its `REASONS`.
A value that a log cannot tell is NaN, and so is a column that a session or a prior does not have.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from triage.arrays import Floats
from triage.evidence import (
    callers,
    code,
    counts,
    form,
    inheritance,
    kept,
    lives,
    names,
    raised,
    resources,
    structure,
    variants,
)
from triage.evidence.subject import Subject
from triage.mining.rule_list import RuleList
from triage.mining.tally import Tally
from triage.source.behaviour import Code

SOURCES = (
    form,
    names,
    structure,
    counts,
    variants,
    lives,
    raised,
    code,
    resources,
    callers,
    kept,
    inheritance,
)
"""Each may read the columns of those before it."""
REASONS = [reason for source in SOURCES for reason in source.REASONS]
WEIGHED: dict[str, Mapping[str, float]] = {
    name: by for source in SOURCES for name, by in source.WEIGHED.items()
}


def with_evidence(
    rules: RuleList,
    tally: Tally,
    asks_order: Sequence[bool] | bool = False,
    source: Code | None = None,
    resource_classes: Collection[str] = (),
) -> RuleList:
    asks = np.broadcast_to(np.asarray(asks_order, bool), len(rules))
    subject, known = Subject(rules, tally, asks, source, resource_classes), dict[str, Floats]()
    for one in SOURCES:
        known |= {name: values.astype(np.float32) for name, values in one.columns(subject, known).items()}
    return replace(rules, evidence=known, quotes=subject.quotes)
