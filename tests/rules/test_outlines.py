"""The shortcut for logs of plain events says what the evaluator says."""

from dataclasses import replace

import numpy as np
import pytest

from tests.rules.definitions import random_log, random_rule
from triage.rules import outlines
from triage.rules.evaluator import evaluate
from triage.rules.index import trace_of
from triage.rules.kinds import KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_broken_traces_and_counts_are_the_evaluators(kind, monkeypatch):
    monkeypatch.setattr(outlines, "MOST_CELLS", 5)
    random = np.random.default_rng(0)
    for _ in range(100):
        log = random_log(random, nested=False)
        cuts = np.repeat(random.choice([0, 0, 0, 1, 2, 3], log.traces), np.diff(log.starts))
        log = replace(log, object=None, owner=None, lineage=None, unseen=cuts)
        for plain in (True, False):
            rule = random_rule(random, kind, plain=plain)
            found = evaluate(log, rule, "trace")
            assert {*np.flatnonzero(outlines.broken_traces(log, rule))} == {*trace_of(log, found.blamed)}
            assert outlines.trace_counts(log, rule) == found.counts
