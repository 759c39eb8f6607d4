"""Texts and numbers as matrices, one row a candidate, in which similar rows have a large product."""

import re
import zlib
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from triage import progress
from triage.arrays import Evidence, Floats, ranges

Sparse: TypeAlias = Any

STEM = 5
"""Words are cut to this length: a stemmer that needs no language."""
VOCABULARY = 2**18
"""The most terms that are kept, the commonest first. More would not fit the processor's cache."""
LANDMARKS = 512
_MOST_CELLS = 25_000_000
_TERMS = 2**22
_CHUNK = 4096
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Chinese and Japanese have no spaces, so there each character is a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]{2,}")


def words(documents: Sequence[str]) -> Sparse:
    """TF-IDF rows of length 1. A term of one document can teach nothing about another, and is left out."""
    parts = _counted(documents)
    holders = np.zeros(_TERMS, np.int32)
    for part in parts:
        np.add.at(holders, part.indices, np.int32(1))
    shared = np.flatnonzero(holders > 1)
    shared = np.sort(shared[np.argsort(-holders[shared], kind="stable")[:VOCABULARY]])
    rarity = (1 + np.log((1 + len(documents)) / (1 + holders[shared]))).astype(np.float32)
    for number, part in enumerate(parts):
        rows = parts[number] = part[:, shared]
        rows.data = (1 + np.log(rows.data)) * rarity[rows.indices]
        rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(rows.indptr))
    return sparse.csr_array(sparse.vstack(parts, format="csr"))


def term_counts(documents: Sequence[str]) -> Sparse:
    """How often each stem, and each pair of neighbouring stems, is in each document. Columns are hashes."""
    return sparse.csr_array(sparse.vstack(_counted(documents), format="csr"))


def _counted(documents: Sequence[str]) -> list[Sparse]:
    stems = cache(_stems)
    parts = []
    for start in range(0, len(documents) or 1, _CHUNK):
        progress.report("Reading the candidates' words", start / (len(documents) or 1))
        parts.append(_count(documents[start : start + _CHUNK], stems))
    return parts


def _stems(piece: str) -> list[int]:
    return [zlib.crc32(word[:STEM].encode()) for word in _WORD.findall(_HUMP.sub(" ", piece).casefold())]


def _count(documents: Sequence[str], stems: Callable[[str], list[int]]) -> Sparse:
    # Python sees each distinct run of non-blank characters once; the rest is done on arrays.
    pieces = pc.utf8_split_whitespace(pa.array([text.encode(errors="replace") for text in documents], "utf8"))
    coded = pieces.flatten().dictionary_encode()
    known = [stems(piece) for piece in coded.dictionary.to_pylist()]
    lengths = np.array([len(found) for found in known], np.int64)
    piece = coded.indices.to_numpy()
    at = ranges((np.cumsum(lengths) - lengths)[piece], lengths[piece])
    word = np.fromiter(chain.from_iterable(known), np.int64)[at]
    row = np.repeat(pieces.value_parent_indices().to_numpy(), lengths[piece])
    together = row[1:] == row[:-1]
    terms = np.concatenate([word, (word[:-1] * 1_000_003 + word[1:])[together]]) % _TERMS
    cells, counts = np.unique(np.concatenate([row, row[1:][together]]) * _TERMS + terms, return_counts=True)
    ends = np.searchsorted(cells, np.arange(len(documents) + 1) * _TERMS)
    parts = (counts.astype(np.float32), (cells % _TERMS).astype(np.int32), ends.astype(np.int32))
    return sparse.csr_array(parts, shape=(len(documents), _TERMS))


def ranks(numbers: Evidence, rows: int) -> Floats:
    """Each column that varies as the share of rows below, so that units and outliers do not matter."""
    columns = []
    for column in numbers.values():
        # Ties count half, and missing values rank last, together.
        _, value, counts = np.unique(column, return_inverse=True, return_counts=True)
        if len(counts) > 1:
            columns.append(((np.cumsum(counts) - counts / 2) / rows).astype(np.float32)[value])
    return np.column_stack(columns) if columns else np.zeros((rows, 0), np.float32)


def nearness(ranked: Floats) -> Floats:
    """Rows whose products fall exponentially with the distance between their ranks (Nyström's method).

    On these, a linear learner can follow bends and interactions.
    """
    from scipy.linalg import solve_triangular
    from scipy.spatial.distance import cdist

    count = min(LANDMARKS, _MOST_CELLS // len(ranked))
    landmarks = np.unique(np.random.default_rng(0).permutation(ranked)[:count], axis=0)
    among = cdist(landmarks, landmarks, "cityblock")
    typical = among.mean() or 1
    root = np.linalg.cholesky(np.exp(-among / typical) + 1e-4 * np.eye(len(among)))
    whiten = solve_triangular(root, np.eye(len(root)), lower=True).T.astype(np.float32)
    near = np.empty((len(ranked), len(landmarks)), np.float32)
    for start in range(0, len(ranked), _CHUNK):
        progress.report("Comparing the candidates' numbers", start / len(ranked))
        distance = cdist(ranked[start : start + _CHUNK], landmarks, "cityblock").astype(np.float32)
        near[start : start + _CHUNK] = np.exp(distance / np.float32(-typical)) @ whiten
    near -= near.mean(axis=0)
    near /= np.sqrt(np.einsum("ij,ij->i", near, near).mean()) or 1
    return near
