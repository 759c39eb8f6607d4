"""Evidence from the two events' names. It is never unknown."""

from collections.abc import Iterable, Sequence
from zlib import crc32

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Ints, Reason, share
from triage.evidence.subject import Subject
from triage.rules.words import OPPOSITES, ROLES, parse

_VERBS = {verb: number for number, verb in enumerate(dict.fromkeys(["", *np.ravel(OPPOSITES).tolist()]))}
_UNDOES = np.zeros((len(_VERBS), len(_VERBS)), bool)
_UNDOES[tuple(np.array([(_VERBS[one], _VERBS[other]) for one, other in OPPOSITES]).T)] = True
BITS = 256
REASONS = [
    Reason("one name undoes the other", "opposites", 1, {"opposites": 0}),
    Reason("{first} sounds like a start", "first_opens", 1, {"first_opens": 0, "edge_role": 0}),
    Reason("{then} sounds like an end", "then_closes", 1, {"then_closes": 0, "edge_role": 0}),
    Reason("{first} tests for {then}", "guards", 0.5, {"guards": 0, "first_asks": 0}),
    Reason("the names share words", "shared_words", 0.5, {"shared_words": 0}),
    Reason("{first} sets state", "first_writes", 1, {"first_writes": 0, "first_void": 0}),
    Reason("{then} reads state", "then_reads", 1, {"then_reads": 0}),
    Reason("{first} only reads", "first_reads", 1, {"first_reads": 0}, against=True),
]


def codes(values: Iterable[object]) -> Ints:
    """Equal numbers for equal values."""
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], np.int32)


def _bags(word_sets: Sequence[Iterable[str]]) -> Bools:
    """Each set of words as a row of hashed bits."""
    bits = np.zeros((len(word_sets), BITS), bool)
    for row, words in enumerate(word_sets):
        bits[row, [crc32(word.encode(errors="replace")) % BITS for word in words]] = True
    return bits


def word_bags(names: Sequence[str]) -> Bools:
    """Each name's words, without its class."""
    return _bags([[word.removesuffix("s") for word in parse(name).words] or [name] for name in names])


def owner_sizes(names: Sequence[str], counted: Bools) -> Floats:
    """For each name, how many of the counted names its class has, and at least 1."""
    owner = codes(parse(name).owner for name in names)
    sizes: Floats = np.maximum(np.bincount(owner, counted), 1.0)[owner]
    return sizes


def columns(subject: Subject, known: Evidence) -> dict[str, Floats | Bools]:
    parsed, (first, then) = [parse(name) for name in subject.tally.names], subject.expected
    owner, method = codes(name.owner for name in parsed), codes(name.words for name in parsed)
    verb = np.array([_VERBS.get(name.verb, 0) for name in parsed], int)
    roles = np.array([name.role for name in parsed], str)
    role = {one: roles == one for one in ROLES}
    nouns = np.packbits(_bags([name.nouns for name in parsed]), axis=1).view(np.uint64)
    size = np.bitwise_count(nouns).sum(axis=1)
    both = np.bitwise_count(nouns[first] & nouns[then]).sum(axis=1)
    shared_words = share(both, np.minimum(size[first], size[then]))
    return {
        "same_owner": owner[first] == owner[then],
        "same_method": method[first] == method[then],
        "opposites": _UNDOES[verb[first], verb[then]],
        "shared_words": shared_words,
        "guards": shared_words * role["asks"][first],
        **{f"first_{name}": role[name][first] for name in ("opens", "asks", "reads", "writes")},
        **{f"then_{name}": role[name][then] for name in ("closes", "asks", "reads", "writes")},
    }
