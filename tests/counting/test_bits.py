"""Bits are counted alike with and without numpy 2's own function."""

import numpy as np
import pytest

from triage.arrays import bit_counts


@pytest.mark.parametrize("kind", [np.uint8, np.uint16, np.uint64])
@pytest.mark.parametrize("is_old_numpy", [False, True])
def test_each_word_has_its_number_of_bits(kind, is_old_numpy, monkeypatch):
    if is_old_numpy:
        monkeypatch.delattr(np, "bitwise_count", raising=False)
    words = np.random.default_rng(0).integers(np.iinfo(kind).max, size=(5, 3), dtype=kind, endpoint=True)
    assert bit_counts(words).tolist() == [[word.bit_count() for word in row] for row in words.tolist()]
    assert bit_counts(words[:0]).shape == (0, 3)
