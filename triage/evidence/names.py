"""Evidence from the two events' names. It is never unknown."""

from collections.abc import Iterable, Sequence
from zlib import crc32

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Ints, Reason, bit_counts, share
from triage.evidence.subject import Subject, for_both_roles
from triage.rules.scope import OBJECT
from triage.rules.words import parse, undoes
from triage.verbs import FAMILIES, OPPOSITES, ROLE_OF, SAVING, VERBS

_VERBS = {verb: number for number, verb in enumerate(["", *sorted(VERBS)])}
_UNDOES = np.zeros((len(_VERBS), len(_VERBS)), bool)
_UNDOES[tuple(np.array([(_VERBS[one], _VERBS[other]) for one, other in OPPOSITES]).T)] = True
BITS = 256
_PREPARING = {"configure", "load", "process", "parse", "build", "compile", "authenticate"}
_NO_ROLE = {f"pivot_{trait}": 0 for trait in (*FAMILIES, "opens", "closes", "hints_start", "hints_end")}
WEIGHED = for_both_roles(
    " ".join(FAMILIES) + " opens closes hints_start hints_end special constructs words"
) | {
    "same_owner": {"any": 0.3},
    "shared_words": {},
    "named_alike": {"any": 0.7},
    "undoes": {"owed": 1.0, "needed": 1.5, "paired": 1.5},
    "pivot_reads": {"any": -1.0},
    "pivot_asks": {"any": -1.5},
    "pivot_special": {"any": -0.5},
    "pivot_constructs": {"needed": 3.0},
    "pivot_starts": {"needed": 1.5, "repeated": 1.0},
    "pivot_takes": {"needed": 1.0},
    "pivot_adds": {"needed": 0.5, "repeated": -1.0},
    "pivot_writes": {"repeated": -1.0},
    "pivot_ends": {"owed": 1.5, "forbidden": 1.5, "repeated": -0.5},
    "pivot_stops": {"owed": 1.0, "forbidden": 0.5},
    "pivot_settles": {"owed": 1.0, "forbidden": 0.5, "repeated": 0.5},
    "pivot_gives": {"owed": 1.0, "forbidden": -1.0, "paired": 1.5},
    "pivot_removes": {"owed": -0.5},
    "other_asks": {"any": -1.0},
    "other_constructs": {"owed": 0.5},
    "other_opens": {"owed": 0.5, "forbidden": -1.0},
    "other_closes": {"owed": -1.5, "forbidden": -1.5},
    "other_takes": {"paired": 1.0},
}
REASONS = [
    Reason("one name undoes the other", "opposites", 1, {"opposites": 0, "undoes": 0}),
    Reason("{first} sounds like a start", "first_opens", 1, {"first_opens": 0, "edge_role": 0, **_NO_ROLE}),
    Reason("{then} sounds like an end", "then_closes", 1, {"then_closes": 0, "edge_role": 0, **_NO_ROLE}),
    Reason("{first} tests for {then}", "guards", 0.5, {"guards": 0, "first_asks": 0}),
    Reason("the names share words", "shared_words", 0.5, {"shared_words": 0}),
    Reason("{first} sets state", "first_writes", 1, {"first_writes": 0, "first_void": 0}),
    Reason("{then} reads state", "then_reads", 1, {"then_reads": 0}),
    Reason("{first} only reads", "first_reads", 1, {"first_reads": 0}, against=True),
]


def equal_codes(values: Iterable[object]) -> Ints:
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
    owner = equal_codes(parse(name).owner for name in names)
    sizes: Floats = np.maximum(np.bincount(owner, counted), 1.0)[owner]
    return sizes


def columns(subject: Subject, known: Evidence) -> dict[str, Floats | Bools]:
    parsed, (first, then) = [parse(name) for name in subject.tally.names], subject.expected
    owner, method = equal_codes(name.owner for name in parsed), equal_codes(name.words for name in parsed)
    verb = np.array([_VERBS.get(name.verb, 0) for name in parsed], int)
    roles = np.array([name.role for name in parsed], str)
    role = {one: roles == one for one in ROLE_OF.values()}
    nouns = np.packbits(_bags([name.nouns for name in parsed]), axis=1)
    size = bit_counts(nouns).sum(axis=1)
    both = bit_counts(nouns[first] & nouns[then]).sum(axis=1)
    shared_words = share(both, np.minimum(size[first], size[then]))
    names, rows = subject.tally.names, subject.on_objects
    undone = np.zeros(len(first), bool)
    undone[rows] = [undoes(names[b], names[a]) for a, b in zip(first[rows], then[rows], strict=True)]
    # A recording that knows classes names an inherited method after its base.
    is_inherited = (subject.rules.scope == OBJECT) & (subject.tally.sample.lineage is not None)
    alike = np.zeros(len(first), bool)
    for row, rule in subject.rules.rich.items():
        roles_of = [{parse(call.name).role for call in side} for side in rule.sides if side[1:]]
        alike[row] = bool(roles_of) and all(len(one) == 1 and "" not in one for one in roles_of)
    traits = {
        **{family: [name.family == family for name in parsed] for family in FAMILIES},
        "opens": role["opens"],
        "closes": role["closes"],
        "hints_start": ["opens" in name.hints for name in parsed],
        "hints_end": ["closes" in name.hints for name in parsed],
        "saves": [not SAVING.isdisjoint(name.words[:1]) for name in parsed],
        "prepares": [not _PREPARING.isdisjoint(name.words[:1]) for name in parsed],
        "ends_block": np.isin(names, [f"{name}.__exit__" for name in names]),
        "special": [name.is_special for name in parsed],
        "constructs": [name.constructor for name in parsed],
        "words": [len(name.words) for name in parsed],
    }
    return subject.by_role(traits) | {
        "undoes": undone,
        "named_alike": alike,
        "same_owner": (owner[first] == owner[then]) | is_inherited,
        "same_method": method[first] == method[then],
        "opposites": _UNDOES[verb[first], verb[then]],
        "shared_words": shared_words,
        "guards": shared_words * role["asks"][first],
        **{f"first_{name}": role[name][first] for name in ("opens", "asks", "reads", "writes")},
        **{f"then_{name}": role[name][then] for name in ("closes", "asks", "reads", "writes")},
    }
