"""Decisions that an earlier review left in a list."""

from collections.abc import Mapping

import numpy as np


def in_order(decided: Mapping[int, bool], times: Mapping[int, str]) -> dict[int, bool]:
    """By the time of each decision where all have one, and otherwise shuffled.

    The stop reads a falling rate of finds as the end of them, which a file sorted by label would fake.
    """
    rows = np.random.default_rng(0).permutation(list(decided)).tolist()
    if all(times.get(row) for row in rows):
        rows.sort(key=times.__getitem__)
    return {row: decided[row] for row in rows}
