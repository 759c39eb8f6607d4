"""Array types, the few operations that numpy lacks, and arrays as bytes that never hold a pickle."""

import io
import zipfile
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
    """As `np.savez_compressed`, at the level of compression that takes a fifth of its time."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)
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
    is_new = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_new[1:])
    kept: Ints = values.compress(is_new)
    return kept


def pieces(values: Ints) -> list[Ints]:
    """Split an array of indexes, since numpy copies all that it is given to 64 bits before it uses any."""
    return np.array_split(values, len(values) // _PIECE + 1)


def looked_up(table: NDArray[Any], codes: Ints) -> NDArray[Any]:
    """Return `table[codes]`, several times faster for millions of codes."""
    found = np.empty(len(codes), table.dtype)
    for piece, part in zip(pieces(codes), pieces(found), strict=True):
        table.take(piece, out=part, mode="wrap")
    return found


def bit_counts(words: Ints) -> Ints:
    """Return how many bits are set in each unsigned word."""
    if hasattr(np, "bitwise_count"):  # From numpy 2 on.
        counts: Ints = np.bitwise_count(words)
    else:
        in_bytes = _IN_BYTE.take(np.ascontiguousarray(words).view(np.uint8))
        counts = in_bytes.reshape(*words.shape, words.itemsize).sum(axis=-1, dtype=np.uint8)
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
