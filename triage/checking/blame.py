"""Picks the line of code to blame for each call that the evaluator found to break a rule."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triage.arrays import Ints
from triage.paths.report import Report
from triage.rules.calls import Clause, Scope
from triage.rules.evaluator import Evaluation, Judged
from triage.rules.index import per_log
from triage.rules.keys import SCOPE
from triage.rules.lineage import last
from triage.rules.lives import lives_in
from triage.rules.nesting import callers
from triage.rules.objects import first_calls, object_of
from triage.source.site import Site
from triage.traces.log import NONE, VIA, Flag, Log
from triage.verbs import FINAL, Role, role_of

_OPENING = (Role.MAKES, Role.OPENS, Role.ENTERS)


class Blamed(NamedTuple):
    """The calls of one event that break one clause at one place."""

    clause: Clause
    event: str
    site: Site
    origin: Site
    """Where the first of the calls was made, which for a leak may be a factory."""
    positions: Ints
    """There are none where the violation was found without a run."""
    remark: str = ""
    """What goes wrong, where no excerpt of a trace can show it."""
    way: tuple[Site, ...] = ()
    """The helpers through which the site reaches the call, outermost first."""
    method: str = ""
    """What the site calls, if it makes the call to blame itself."""
    callers: tuple[Site, ...] = ()
    """The sites that led to that call's own, innermost first."""
    raising: str = ""
    """The call that was made to raise, if one was."""
    report: Report | None = None
    """Set if it was read from the source."""

    @property
    def innermost(self) -> Site:
        """The place to blame if helpers are not seen through."""
        return self.way[-1] if self.way else self.site

    @property
    def chain(self) -> tuple[Site, ...]:
        """The call's place and those that led to it."""
        return self.innermost, *self.callers

    @property
    def is_inner_call(self) -> bool:
        """Whether the call was made by the object's own method, which the site called."""
        return bool(self.method) and self.method != last(self.event) and role_of(self.event) != Role.MAKES


def blame(found: Evaluation) -> list[Blamed]:
    """Return the violations, grouped by the place to blame."""
    broken = (judged for judged in found.clauses if len(judged.blamed))
    return [one for judged in broken for one in _grouped(found.log, judged, found.scope)]


def _grouped(log: Log, judged: Judged, scope: Scope) -> Iterator[Blamed]:
    order, clause = np.argsort(judged.blamed), judged.clause
    calls = judged.blamed[order]
    shown = _to_blame(log, clause, calls, judged.cause[order], scope)
    keys = [
        log.event[calls],
        *(column[shown] for column in (log.site, log.holder, log.way) if column is not None),
    ]
    keys += [] if log.site is None else [log.site[calls]]
    _, firsts, index = np.unique(np.column_stack(keys), axis=0, return_index=True, return_inverse=True)
    groups = np.split(calls[np.argsort(index.ravel(), kind="stable")], np.cumsum(np.bincount(index.ravel())))
    for call, at, group in zip(calls[firsts].tolist(), shown[firsts].tolist(), groups, strict=False):
        is_birth = at != call and log.role is not None and log.role[at] == Role.MAKES
        place = log.holder_at(at) if clause.is_duty or is_birth else log.site_at(at)
        site, origin = Site.parse(place), Site.parse(log.site_at(call))
        blamed = Blamed(clause, log.names[log.event[call]], site, origin if origin.path else site, group)
        if place == log.site_at(at):
            way = [] if log.way is None or log.way[at] == NONE else log.ways[log.way[at]].split(VIA)
            blamed = blamed._replace(method=last(log.names[log.event[at]]), callers=(*map(Site.parse, way),))
        yield blamed


@per_log
def _functions(log: Log) -> Ints:
    """Return a number for the function of each of `log.sites`, and one more for NONE."""
    numbers: dict[tuple[str, str], int] = {}
    return np.array([numbers.setdefault(Site.parse(site)[::2], len(numbers)) for site in (*log.sites, "")])


@per_log
def _births(log: Log, scope: Scope) -> Ints:
    """Return for each call the first on its object, which may lie in an earlier trace."""
    births = first_calls(log).copy()
    if lives := lives_in(log, scope):
        births[lives.rows] = lives.rows[first_calls(lives.log)]
    return births


def _to_blame(log: Log, clause: Clause, calls: Ints, cause: Ints, scope: Scope) -> Ints:
    """Return for each violating call the one whose place is reported: itself, or an outer or earlier one."""
    if log.lineage is None or log.site is None or log.role is None:
        return calls
    at, leak = calls, clause.is_duty
    # What an object does to itself is its caller's doing, if that was to open it, or was too early or late.
    climbs = ~log.flagged(Flag.SWALLOWED)[at] & (
        leak or not clause.want or not (clause.paired or clause.stop)
    )
    while climbs.any():
        up = callers(log)[at]
        climbs &= (up != NONE) & (object_of(log, up) == object_of(log, at)) & (object_of(log, at) != NONE)
        climbs &= np.isin(log.role[up], _OPENING) if leak else (up > cause) & (log.role[up] != Role.MAKES)
        at = np.where(climbs, up, at)
    birth = (_births(log, scope) if clause.want else first_calls(log))[at]
    # A call that a runner or a task made has no site, and belongs to whoever made the object.
    moves = log.site[at] == NONE
    if leak and SCOPE[scope].by_object and not SCOPE[scope].by_argument:
        final = all(last(call.name) in FINAL for call in clause.find)
        only_used = (log.role[birth] == Role.MAKES) & ~np.isin(log.role[calls], _OPENING)
        handed = log.holder is not None and (log.holder[birth] != NONE) & (log.holder[at] == NONE)
        beside = handed & (_functions(log)[log.site[at]] == _functions(log)[log.site[birth]])
        moves |= (cause == NONE) & ((final & only_used) | beside)
    return np.where(moves, birth, at)
