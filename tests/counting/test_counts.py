from dataclasses import asdict, replace
from itertools import product

import numpy as np
import pytest

from tests.counting import definitions
from triage.mining import counts as counting


@pytest.mark.parametrize("seed", range(96))
def test_every_count_equals_its_definition(seed, monkeypatch):
    if seed & 8:
        monkeypatch.setattr(counting, "BLOCK", 25)
        monkeypatch.setattr("triage.mining.cooccurrence.BATCH", 20)
    if seed & 16:
        monkeypatch.setattr("triage.mining.cells.TABLE", 0)
        monkeypatch.setattr("triage.mining.cells.BITS", 0)
    log = definitions.random_log(seed, longest=150 if seed % 7 == 0 else 14)
    every = np.array(list(product(range(len(log.names)), repeat=2)))
    pairs = np.random.default_rng(seed).choice(every, 40)
    for scope in ("trace", "object"):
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
            for kind in counting.PAIR_KINDS:
                found = {field: column[row] for field, column in vars(counts.kinds[kind]).items()}
                assert found == definitions.kind_counts(units, kind, *pair), (scope, kind, pair)


@pytest.mark.parametrize("names", [255, 256, 2**15 - 1, 2**15, 70_000])
def test_counts_do_not_depend_on_how_many_other_names_there_are(names):
    log = definitions.random_log(7, longest=60)
    first, then = np.array(list(product(range(5), repeat=2))).T
    code = np.linspace(0, names - 1, 5).astype(np.int32)
    spread = replace(log, names=[""] * names, event=code[log.event])
    few = asdict(counting.count(log, "trace", first, then))
    many = asdict(counting.count(spread, "trace", code[first], code[then]))
    for field in ("occurrences", "units", "opens", "closes", "position"):
        many[field] = many[field][code]
    np.testing.assert_equal(many, few)
