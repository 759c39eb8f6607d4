"""What is looked up in a log again and again. Each part is worked out on first use, and goes with the log."""

import weakref
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import numpy as np

from triage.arrays import Ints, distinct
from triage.rules.keys import SCOPE, Scope
from triage.traces.log import NONE, Log

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_kept: dict[int, dict[Hashable, Any]] = {}


def per_log(
    work: Callable[Concatenate[Log, Arguments], Value],
) -> Callable[Concatenate[Log, Arguments], Value]:
    """Like `functools.cache`, for positional arguments, but without keeping the log alive."""

    @wraps(work)
    def remembered(log: Log, /, *arguments: Any) -> Any:
        if (kept := _kept.get(id(log))) is None:
            kept = _kept[id(log)] = {}
            weakref.finalize(log, _kept.pop, id(log), None)
        if (key := (work, *arguments)) not in kept:
            kept[key] = cast(Any, work)(log, *arguments)
        return kept[key]

    return cast(Any, remembered)  # type: ignore[no-any-return]


@per_log
def _by_name(log: Log) -> dict[str, Ints]:
    # numpy sorts integers of up to 16 bits in linear time.
    order = np.argsort(log.event.astype(np.min_scalar_type(len(log.names))), kind="stable")
    bounds = np.cumsum(np.bincount(log.event, minlength=len(log.names)))
    return dict(zip(log.names, np.split(order, bounds[:-1]), strict=False))


def occurrences(log: Log, name: str) -> Ints:
    """The positions of an event, the calls that raised too."""
    return _by_name(log).get(name, np.empty(0, np.int64))


@per_log
def traces(log: Log) -> Ints:
    """Each event's trace."""
    return np.repeat(np.arange(log.traces, dtype=np.int32), np.diff(log.starts))


def trace_of(log: Log, positions: Ints) -> Ints:
    return traces(log).take(positions)


def count_traces_with(log: Log, name: str) -> int:
    return len(distinct(trace_of(log, occurrences(log, name))))


def objects(log: Log, positions: Ints, scope: Scope) -> Ints:
    """Return each event's key in the scope, or NONE."""
    return SCOPE[scope].keys(log, positions)


def units(log: Log, positions: Ints, scope: Scope) -> Ints:
    """A number for each event's trace or object; NONE for an event without one."""
    if not SCOPE[scope].column:
        return trace_of(log, positions).astype(np.int64)
    own = objects(log, positions, scope)
    return np.where(own == NONE, NONE, own << 32 | trace_of(log, positions))
