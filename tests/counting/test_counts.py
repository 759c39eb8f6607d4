from itertools import product

import numpy as np
import pytest

from tests.counting import definitions
from triage.mining import counts as counting
from triage.rules.rule import KINDS, SCOPES


@pytest.mark.parametrize("seed", range(96))
def test_every_count_equals_its_definition(seed, monkeypatch):
    if seed & 8:
        monkeypatch.setattr(counting, "BLOCK", 25)
        monkeypatch.setattr("triage.mining.meetings.BATCH", 20)
    log = definitions.random_log(seed, longest=150 if seed % 7 == 0 else 14)
    every = np.array(list(product(range(len(log.names)), repeat=2)))
    pairs = np.random.default_rng(seed).choice(every, 40)
    for scope in SCOPES:
        units = definitions.units_of(log, scope)
        counts = counting.count(log, scope, *pairs.T)
        assert counts.total == len(units)
        for name in range(len(log.names)):
            expected = definitions.name_counts(units, name)
            assert {field: getattr(counts, field)[name] for field in expected} == pytest.approx(
                expected, abs=1e-4
            )
        for row, pair in enumerate(pairs.tolist()):
            expected = definitions.pair_counts(units, *pair)
            assert {field: getattr(counts, field)[row] for field in expected} == pytest.approx(
                expected, abs=1e-4
            )
            for kind in KINDS:
                found = {field: column[row] for field, column in vars(counts.kinds[kind]).items()}
                assert found == definitions.kind_counts(units, kind, *pair), (scope, kind, pair)
