"""Evidence from the two events' names."""

from collections.abc import Iterable, Sequence
from zlib import crc32

import numpy as np

from triage.arrays import Floats, Ints
from triage.mining.words import OPPOSITES, ROLES, parse

_VERBS = {verb: number for number, verb in enumerate(dict.fromkeys(["", *np.ravel(OPPOSITES).tolist()]), 0)}
_UNDOES = np.zeros((len(_VERBS), len(_VERBS)), bool)
_UNDOES[tuple(np.array([(_VERBS[one], _VERBS[other]) for one, other in OPPOSITES]).T)] = True
BITS = 256


def codes(values: Iterable[object]) -> Ints:
    """Equal numbers for equal values."""
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], np.int32)


def bags(word_sets: Sequence[Iterable[str]]) -> Ints:
    """Each set of words as a row of hashed bits."""
    bits = np.zeros((len(word_sets), BITS), bool)
    for row, words in enumerate(word_sets):
        bits[row, [crc32(word.encode(errors="replace")) % BITS for word in words]] = True
    return np.packbits(bits, axis=1).view(np.uint64)


def overlap(one: Ints, other: Ints) -> Floats:
    """The share of the smaller bag that is in the other."""
    both, size, other_size = (np.bitwise_count(bag).sum(axis=1) for bag in (one & other, one, other))
    share: Floats = both / np.maximum(np.minimum(size, other_size), 1)
    return share


def wording(names: Sequence[str], first: Ints, then: Ints) -> dict[str, Floats]:
    parsed = [parse(name) for name in names]
    owner, method = codes(name.owner for name in parsed), codes(name.words for name in parsed)
    verb = np.array([_VERBS.get(name.verb, 0) for name in parsed], int)
    nouns = bags([name.nouns for name in parsed])
    flags = {role: np.array([name.role == role for name in parsed]) for role in ROLES}
    flags["constructs"] = np.array([name.constructor for name in parsed])
    columns = {
        "same_owner": owner[first] == owner[then],
        "same_method": method[first] == method[then],
        "opposites": _UNDOES[verb[first], verb[then]],
        "shared_words": overlap(nouns[first], nouns[then]),
    }
    for role, flag in flags.items():
        columns |= {f"first_{role}": flag[first], f"then_{role}": flag[then]}
    return {name: values.astype(np.float32) for name, values in columns.items()}
