"""Methods by their objects' classes: `Base.close` is also the `close` of every subclass."""

import sys
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from triage.arrays import Ints, distinct, numbering
from triage.rules.index import occurrences, per_log
from triage.rules.objects import by_object, object_of, of_events, same_class
from triage.traces.edit import with_names
from triage.traces.log import NONE, Log
from triage.verbs import EXITS, Role, role_of


class _Calls(NamedTuple):
    """Those of one event on objects of one class, or on that class itself."""

    named: str
    """The class in the event's name."""
    lineage: list[str]
    positions: Ints


def last(name: str) -> str:
    """Return the last part of a dotted name: `close` for `db.Pool.close`."""
    return name.rpartition(".")[2]


def is_standard(name: str) -> bool:
    """Whether it is spelled from a module of the standard library, as a pack's events are."""
    return name.count(".") > 1 and name.partition(".")[0] in sys.stdlib_module_names


@per_log
def classes_called(log: Log) -> dict[str, set[str]]:
    """By its short name, each qualified class in any lineage."""
    found = defaultdict(set)
    for name in {name for lineage in log.lineages for name in lineage.split()}:
        found[last(name)].add(name)
    return dict(found)


def owner_and_method(name: str, classes: Container[str] = ()) -> tuple[str, str]:
    """Split an event's name. The end of a `with` block, `atomic.__exit__`, is one method.

    A name in lower case is such a block's, unless it is among the `classes` or is the standard library's.
    """
    owner, _, method = name.rpartition(".")
    outer, _, block = owner.rpartition(".")
    if method in EXITS and outer and block.islower() and not (block in classes or is_standard(name)):
        return outer, f"{block}.{method}"
    return owner, method


def split(log: Log, name: str) -> tuple[str, str]:
    """Return an event's class or module, and its method, given the classes that the log knows."""
    return owner_and_method(name, classes_called(log))


@per_log
def _lineages(log: Log) -> Ints:
    """Return for each call the lineage of its object, or else of the class that it is on, or NONE."""
    of_object = by_object(log, log.lineage)[of_events(log)]
    return of_object if log.lineage is None else np.where(of_object == NONE, log.lineage, of_object)


@per_log
def _by_method(log: Log) -> dict[str, list[_Calls]]:
    lineages, found = [*map(str.split, log.lineages), []], defaultdict[str, list[_Calls]](list)
    for name in log.names:
        owner, method = split(log, name)
        if last(owner) in classes_called(log) and not _is_exact(log, name):
            positions = occurrences(log, name)
            codes = _lineages(log)[positions]
            found[method] += [_Calls(owner, lineages[n], positions[codes == n]) for n in distinct(codes)]
    return found


def _is_exact(log: Log, name: str) -> bool:
    """Whether the name is the standard library's own, and so stands for no subclass's method."""
    recorded = (package.partition(".")[0] for package in log.recording.packages)
    return is_standard(name) and (bool(len(occurrences(log, name))) or name.partition(".")[0] not in recorded)


@per_log
def classes_spelled(log: Log, owner: str) -> set[str]:
    """The qualified classes that a rule's spelling stands for, which may have a private module in it."""
    public = ".".join(part for part in owner.split(".") if not part.startswith("_") or part == last(owner))
    namesakes = classes_called(log).get(last(owner), ())
    return {name for name in namesakes if same_class(name, owner) or name == public}


@per_log
def calls_of(log: Log, name: str) -> Ints:
    """The positions of the event of this name, and of its method on any object of its class."""
    exact = occurrences(log, name)
    if log.lineage is None or _is_exact(log, name):
        return exact
    owner, method = split(log, name)
    meant, own, inherited = classes_spelled(log, owner), [exact], [exact[:0]]
    for named, lineage, positions in _by_method(log).get(method, ()) if meant else ():
        if meant.isdisjoint(lineage):
            # A static method does not tell which subclass it was called through.
            positions = positions[(object_of(log, positions) == NONE) | (not lineage)]
            positions = positions if len(positions) and _related(log, owner, named) else positions[:0]
        (own if last(named) == last(owner) else inherited).append(positions)
    found, more = distinct(np.concatenate(own)), np.sort(np.concatenate(inherited))
    if role_of(method) == Role.MAKES:
        # An object is constructed once, however many of its classes have a hand in it.
        made, first = np.unique(object_of(log, more), return_index=True)
        more = more[first[~np.isin(made, object_of(log, found))]]
    return distinct(np.append(found, more))


def _related(log: Log, one: str, other: str) -> bool:
    """Whether some object is of both classes."""
    sides = classes_spelled(log, one), classes_spelled(log, other)
    return any(not any(side.isdisjoint(lineage.split()) for side in sides) for lineage in log.lineages)


def by_family(log: Log, wanted: Iterable[str] = ()) -> Log:
    """Return the log for mining, with a method that several classes inherit named after its base.

    Two classes of one name get their modules in front. The `wanted` names are used wherever they match.
    """
    if log.lineage is None:
        return log
    shared = []
    for number, base in enumerate(log.bases):
        events = np.unique(log.event[log.base == number]).tolist()
        methods = [split(log, log.names[code])[1] for code in events]
        owner = base if len(classes_called(log).get(last(base), ())) > 1 else last(base)
        shared += [f"{owner}.{method}" for method in set(methods) if methods.count(method) > 1]
    return _renamed(log, [*log.names, *shared], set(wanted))


def _namesakes(log: Log) -> list[str]:
    """The qualified methods of the classes that share their short name with another."""
    found = defaultdict(set)
    for method, groups in _by_method(log).items():
        for named, lineage, _ in groups:
            for name in [name for name in lineage if same_class(name, named)][:1]:
                found[last(name)].add((name, method))
    apart = (pairs for pairs in found.values() if len({name for name, _ in pairs}) > 1)
    return [f"{name}.{method}" for pairs in apart for name, method in pairs]


def _renamed(log: Log, names: list[str], wanted: set[str]) -> Log:
    """The log under these names. A call that several match gets the one that matches most, or a base's."""
    namesakes, new = _namesakes(log), wanted - {*log.names}
    apart = {last(split(log, name)[0]) for name in namesakes}
    kept = {name for name in names if split(log, name)[0] not in apart}
    bases = {*map(last, log.bases)}
    order = sorted(
        {*kept, *namesakes, *wanted},
        key=lambda name: (name in new, len(calls_of(log, name)), split(log, name)[0] in bases, name),
    )
    every = sorted({*order, *log.names})
    code, event = numbering(every), with_names(log, every).event
    for name in order:
        calls = calls_of(log, name)
        event[calls[_lineages(log)[calls] != NONE]] = code[name]
    used, index = np.unique(event, return_inverse=True)
    return replace(log, names=[every[number] for number in used.tolist()], event=index.astype(np.int32))
