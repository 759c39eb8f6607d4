"""Reports on what one function leaves owed: by an early return, a handler, an error, or on every path."""

from collections import defaultdict
from collections.abc import Iterator

from triage.paths.calls import Calls, is_closing, is_opening
from triage.paths.flow import RESULT, root
from triage.paths.project import Function
from triage.paths.raising import Risk
from triage.paths.recorded import CONSTRUCTORS
from triage.paths.report import Report, Way
from triage.paths.states import ANYWHERE, Doubt, Exit, Origin
from triage.paths.walk import Walk

WAYS: tuple[Way, ...] = ("returns", "handles", "raises")
"""The worst first."""


def unmet(calls: Calls, walk: Walk) -> Iterator[Report]:
    """For each opening call of the function, the worst way on which its duty is not met."""
    by_origin: dict[Origin, list[Exit]] = defaultdict(list)
    for one in walk.exits:
        if one.state.origin and one.how != "yield":
            by_origin[one.state.origin].append(one)
    for origin, exits in by_origin.items():
        ended = {one.state.doubt for one in exits if is_ended(one)}
        for one in exits:
            if one.state.is_alert and (is_sure := _verdict(calls, walk, origin, one, ended)) is not None:
                site, watch = walk.code.site(origin.line), calls.watch
                yield Report(
                    watch.listed, watch.clause, origin.event, site, origin.site or site, *way_of(one), is_sure
                )


def is_ended(leaving: Exit) -> bool:
    """Whether it is a path without an error, on which the duty is met."""
    return leaving.how == "return" and not leaving.state.is_alert and not leaving.state.failure


def way_of(leaving: Exit) -> tuple[Way, str]:
    failure = leaving.state.failure
    if failure and leaving.how == "raise":
        return "raises", failure.words
    out = "at the end of the function" if leaving.is_end else f"at the `return` on line {leaving.line}"
    return ("handles", f"{out}, {failure.words}") if failure else ("returns", out)


def _verdict(calls: Calls, walk: Walk, origin: Origin, leaving: Exit, ended: set[Doubt]) -> bool | None:
    """Whether the exit surely breaks the rule, or None if it keeps it. `ended` is of the good paths."""
    state, watch, name = leaving.state, calls.watch, walk.code.name
    failure, is_error = state.failure, leaving.how == "raise"
    holders = {root(place) for place in state.names if walk.is_outer(place)} - (
        {RESULT} if is_error else set()
    )
    if RESULT in holders or (is_error and not (failure and failure.risk)):
        return None
    # That the function goes on to end the object shows that it only lent it.
    if state.doubt == Doubt.KEPT and not (is_error and Doubt.KEPT in ended):
        return None
    is_sure = state.doubt == Doubt.NONE or (state.doubt == Doubt.LENT and Doubt.LENT in ended)
    is_sure &= not failure or failure.risk == Risk.PLAUSIBLE
    is_sure &= not watch.resource.lasts or (bool(ended) and not failure)
    is_sure &= not failure or any(map(is_closing, watch.ends))
    if origin.is_new and not holders:
        return is_sure
    if origin.is_new:
        is_half_made = is_error and name in CONSTRUCTORS and holders == {walk.receiver}
        if is_half_made and isinstance(walk.code, Function) and walk.code.owner:
            return is_sure and not calls.values.method(walk.code.owner, "__del__")
        return False if ended and is_error else None
    if ended:
        return (
            None
            if is_opening(name) and not failure
            else is_sure and bool(failure) and not origin.is_indirect and ANYWHERE not in holders
        )
    if is_error:
        return (
            False
            if is_opening(name)
            and name not in CONSTRUCTORS
            and not origin.is_indirect
            and not watch.resource.lasts
            else None
        )
    if not holders or (
        walk.flow.is_generator and isinstance(walk.code, Function) and walk.code.is_context_manager
    ):
        return False
    return (
        False
        if walk.receiver not in holders and not is_opening(name) and is_entry(calls, walk.code)
        else None
    )


def is_entry(calls: Calls, code: object) -> bool:
    """Whether nothing in the project calls or passes the function, so that no caller does its work for it."""
    if not isinstance(code, Function):
        return True
    if code.name.startswith("__") or isinstance(code.outer, Function) or code.is_property:
        return False
    for user in calls.values.project.mentioning([code.name]):
        for place in (*user.flow.passed, *(one for given in user.flow.sources.values() for one in given)):
            if (
                isinstance(place, str)
                and place.rpartition(".")[2] == code.name
                and code in calls.values.of(user, place)
            ):
                return False
        for call in user.flow.calls:
            if call.name == code.name and (
                code in calls.values.targets(user, call) or not calls.values.callees(user, call)
            ):
                return False
    return True
