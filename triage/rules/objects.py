"""A log's objects: which class each is of, and which other object owns it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Ints, find
from triage.rules.index import occurrences, per_log, units
from triage.rules.nesting import nearest_callers
from triage.rules.words import parse
from triage.traces.log import NONE, Log, Unseen


class Objects(NamedTuple):
    """Objects are numbered from 0 here. An array with a value for each has one more at its end, for NONE."""

    of_event: Ints
    born: Ints
    """The position of each one's first event."""
    units: Ints
    """Each one's number in `index.units`."""


@per_log
def _objects(log: Log) -> Objects:
    every = np.append(units(log, np.arange(len(log)), "object"), NONE)
    distinct, born, number = np.unique(every, return_index=True, return_inverse=True)
    return Objects(number[:-1] - 1, born[1:], distinct[1:])


def object_of(log: Log, positions: Ints) -> Ints:
    """A number that is the same only for the events of one object in one trace, or NONE."""
    return _objects(log).of_event[positions]


def of_events(log: Log) -> Ints:
    """Return each event's object, numbered as in `object_of`."""
    return _objects(log).of_event


@per_log
def first_calls(log: Log) -> Ints:
    """Return for each call the first on its object in its trace, or itself if it has no object."""
    objects = _objects(log)
    return np.where(
        objects.of_event == NONE, np.arange(len(log)), np.append(objects.born, NONE)[objects.of_event]
    )


def by_object(log: Log, column: Ints | None) -> Ints:
    """For each object, the value that any of its events has in the column, or NONE."""
    objects = _objects(log)
    values = np.full(len(objects.born) + 1, NONE)
    if column is not None:
        given = np.flatnonzero(column != NONE)
        values[objects.of_event[given]] = column[given]
        values[NONE] = NONE
    return values


@per_log
def _owners(log: Log) -> Ints:
    """Return each object's owner: as the log says, or whose call made it, or whose call returned it."""
    objects = _objects(log)
    if log.owner is not None or log.object is None:
        return by_object(log, log.owner)
    owners = np.full(len(objects.born) + 1, NONE)
    if log.returned is not None:
        calls = np.flatnonzero((log.returned != NONE) & (log.object != NONE) & (log.returned != log.object))
        handed = _numbered(log, log.returned[calls], calls)
        early = (handed != NONE) & (calls < objects.born[handed])
        owners[handed[early]] = log.object[calls[early]]
    constructs = np.array([parse(name).constructor for name in log.names])
    made = np.flatnonzero(constructs[log.event[objects.born]])
    has_object = log.object != NONE
    maker = nearest_callers(log, objects.born[made], lambda _, outer: has_object[outer])
    owners[made[maker != NONE]] = log.object[maker[maker != NONE]]
    return owners


def _numbered(log: Log, numbers: Ints, positions: Ints) -> Ints:
    """The objects that have these numbers in the traces of these events; NONE for one without events."""
    return find(_objects(log).units, numbers.astype(np.int64) << 32 | units(log, positions, "trace"))


def owner_of(log: Log, positions: Ints) -> Ints:
    """The owner of each event's object, numbered as in `log.object`, or NONE."""
    return _owners(log)[object_of(log, positions)]


def owning_object(log: Log, positions: Ints) -> Ints:
    """Return the owner of each event's object, numbered as in `object_of`."""
    return _numbered(log, owner_of(log, positions), positions)


def owner_unseen(log: Log, positions: Ints) -> Ints:
    """The `Unseen` bits of each event's owner. Of an owner with no event in the trace, nothing was seen."""
    born = _objects(log).born
    flags = np.append(np.zeros(len(born), int) if log.unseen is None else log.unseen[born], ~Unseen(0))
    return np.where(owner_of(log, positions) == NONE, 0, flags[owning_object(log, positions)])


@per_log
def classes(log: Log) -> dict[str, Ints]:
    """The objects of each class, those of its subclasses too. Without a lineage, the constructors tell."""
    members: dict[str, list[Ints]] = defaultdict(list)
    lineage = by_object(log, log.lineage)
    order = np.argsort(lineage, kind="stable")
    codes, starts = np.unique(lineage[order], return_index=True)
    for code, alike in zip(codes.tolist(), np.split(order, starts[1:]), strict=True):
        for name in log.lineages[code].split() if code != NONE else ():
            members[name].append(alike)
    for name in log.names:
        if parse(name).constructor and parse(name).owner:
            made = object_of(log, occurrences(log, name))
            members[parse(name).owner].append(made[(made != NONE) & (lineage[made] == NONE)])
    return {name: found for name, parts in members.items() if len(found := np.unique(np.concatenate(parts)))}


def same_class(one: str, other: str) -> bool:
    """Whether two names can mean one class. Either may leave out the packages in front."""
    return f".{one}".endswith(f".{other}") or f".{other}".endswith(f".{one}")


@per_log
def _instances(log: Log, name: str) -> Bools:
    instances = np.zeros(len(_objects(log).born) + 1, bool)
    for known, members in classes(log).items():
        if same_class(known, name):
            instances[members] = True
    return instances


def is_instance(log: Log, positions: Ints, name: str) -> Bools:
    """Return for each call whether it is on an object of the class, or on the class or a subclass itself."""
    found: Bools = _instances(log, name)[object_of(log, positions)]
    if log.lineage is not None and (on_class := is_on_class(log, positions)).any():
        derived = [any(same_class(one, name) for one in lineage.split()) for lineage in log.lineages]
        found[on_class] = np.array(derived)[log.lineage[positions[on_class]]]
    return found


def is_on_class(log: Log, positions: Ints) -> Bools:
    """Return for each call whether it acts on a class itself, as `Context.pop()` does. A factory does not."""
    if log.lineage is None:
        return np.zeros(len(positions), bool)
    on_class: Bools = (log.lineage[positions] != NONE) & (units(log, positions, "object") == NONE)
    return on_class if log.returned is None else on_class & (log.returned[positions] == NONE)
