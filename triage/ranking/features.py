"""Texts and numbers as one sparse matrix."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfVectorizer

from triage.arrays import Evidence

Sparse: TypeAlias = Any


def matrix(documents: Sequence[str], numbers: Evidence) -> Sparse:
    words = TfidfVectorizer(sublinear_tf=True).fit_transform([f"row {text}" for text in documents])
    ranks = [stats.rankdata(np.nan_to_num(c)) / len(c) / len(numbers) ** 0.5 for c in numbers.values()]
    return sparse.hstack([words, *(column[:, None] for column in ranks)], format="csr")
