"""Array types, the few operations that numpy lacks, and arrays as bytes that never hold a pickle."""

import io
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Arrays: TypeAlias = Mapping[str, NDArray[Any]]
Evidence: TypeAlias = Mapping[str, Floats]
"""One column a measure and one row a candidate; NaN where the log cannot tell."""
_PIECE = 1 << 18
_IN_BYTE = np.array([byte.bit_count() for byte in range(256)], np.uint8)
_BIT_COUNTS = np.add.outer(_IN_BYTE, _IN_BYTE).ravel()


class Reason(NamedTuple):
    """Something that evidence can show, as a phrase for the reviewer."""

    phrase: str
    column: str
    least: float
    """The column shows it from this value up."""
    without: Mapping[str, float]
    """The evidence as it would be if this were not so."""
    against: bool = False


def column(evidence: Evidence, name: str) -> Floats:
    """A column that the evidence lacks is unknown."""
    return evidence[name] if name in evidence else np.full(len(next(iter(evidence.values()))), np.nan, "f4")


def pack(arrays: Arrays) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()


def unpack(data: bytes) -> dict[str, NDArray[Any]]:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        return dict(archive)


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`arange(start, start + length)` for each pair, joined."""
    ends = np.cumsum(lengths)
    joined: Ints = np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1] if len(ends) else 0)
    return joined


def distinct(values: Ints) -> Ints:
    """As `np.unique`, which hashes, and is several times slower on integers that are nearly in order."""
    values = np.sort(values) if (values[1:] < values[:-1]).any() else values
    kept: Ints = values[np.append(True, values[1:] != values[:-1])[: len(values)]]
    return kept


def pieces(values: Ints) -> list[Ints]:
    """Split an array of indexes, since numpy copies all that it is given to 64 bits before it uses any."""
    return np.array_split(values, len(values) // _PIECE + 1)


def looked_up(table: NDArray[Any], codes: Ints) -> NDArray[Any]:
    """Return `table[codes]`, several times faster for millions of codes."""
    return np.concatenate([table.take(piece) for piece in pieces(codes)])


def bit_counts(words: Ints) -> Ints:
    """Return how many bits are set in each word of 8 or 16 bits."""
    counts: Ints = _BIT_COUNTS.take(words)
    return counts


def numbering(names: Iterable[str]) -> dict[str, int]:
    """Each name's place."""
    return {name: code for code, name in enumerate(names)}


def find(keys: Ints, wanted: Ints) -> Ints:
    """The place of each wanted value among the sorted keys, or -1."""
    at = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1).take(at) == wanted, at, -1)


def count_in(keys: Ints, wanted: Ints) -> Ints:
    """How often each wanted value is among the sorted keys."""
    return np.searchsorted(keys, wanted, "right") - np.searchsorted(keys, wanted)


def share(part: Ints | Floats, whole: Ints | int) -> Floats:
    """`part / whole` for counts, and 0 where there is no whole."""
    quotient: Floats = part / np.maximum(whole, 1)
    return quotient


def are_moderate(arrays: Arrays) -> bool:
    """Whether they hold only numbers, and none so large that sums of them could overflow."""
    return all(one.dtype.kind in "if" and (np.abs(one) < np.float64(1e9)).all() for one in arrays.values())
