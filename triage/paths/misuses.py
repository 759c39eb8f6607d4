"""Reports on calls that are forbidden where they stand, or that lack the earlier call that they need."""

from collections.abc import Iterator

from triage.paths.flow import root
from triage.paths.following import Follower
from triage.paths.project import Function
from triage.paths.report import Report
from triage.paths.states import ANYWHERE, Fault
from triage.paths.walk import Walk


def misused(walk: Walk) -> Iterator[Report]:
    """Report the calls that break a clause which this same function made alert."""
    for fault in walk.faults:
        if origin := fault.state.origin:
            said = f"after `{origin.event.rpartition('.')[2]}()` on line {origin.line}"
            said = f"on the new object of line {origin.line}" if origin.is_new else said
            yield _report(walk, fault, said, not fault.state.doubt and walk.watch.on_objects)


def unprepared(follower: Follower) -> Iterator[Report]:
    """Report the calls whose earlier call is not on their path, and cannot be expected of other code."""
    watch = follower.watch
    if not watch.on_objects:
        for code in follower.involved:
            walk = follower.summary(code, [ANYWHERE])
            if walk and walk.faults and watch.values.is_entry(code) and not _leaves_hold_to_callers(walk):
                yield from (_report(walk, one, "in a function that nothing calls") for one in walk.faults)
        return
    for code in watch.values.project.mentioning(watch.spellings(watch.breaks)):
        needy = [call for call in code.flow.calls if watch.breaks.intersection(watch.events(call))]
        for place in sorted({name for call in needy for name in code.flow.same(call.receiver) if name}):
            if not code.flow.is_local(root(place)) and watch.is_a(code, place, watch.owner):
                walk = follower.summary(code, [place])
                if walk and walk.faults and _is_its_job(walk, place):
                    yield from (_report(walk, one, f"on `{place}` as it comes") for one in walk.faults)


def _leaves_hold_to_callers(walk: Walk) -> bool:
    """Whether it is a method of one of the rule's classes, none of whose methods takes the hold itself."""
    code, watch = walk.code, walk.watch
    if not (watch.clause.held and isinstance(code, Function) and code.owner):
        return False
    if not any(watch.is_of(code.owner, owner) for owner in watch.owners.values()):
        return False
    calls = (
        call
        for one in watch.values.family(code.owner)
        if one.name not in watch.owners
        for call in one.flow.calls
    )
    return not any(watch.ends.intersection(watch.events(call)) for call in calls)


def _is_its_job(walk: Walk, place: str) -> bool:
    """Whether the function prepares the object on another path, or no other method of its class does."""
    code, watch, word = walk.code, walk.watch, place.rpartition(".")[2]
    if any(call.receiver == place and call.name in watch.ends for call in walk.flow.calls):
        return True
    if not (isinstance(code, Function) and code.owner and place.startswith(f"{code.receiver}.")):
        return False
    others = [one for one in watch.values.family(code.owner) if one is not code and word in one.words]
    preparing = (one for one in others if watch.ends.intersection(one.words))
    # One that goes on to make the call itself prepares only for that.
    return all(watch.breaks.intersection(one.words) and code.name not in one.words for one in preparing)


def _report(walk: Walk, fault: Fault, said: str, is_sure: bool = False) -> Report:
    return walk.watch.report(fault.event, walk.code.site(fault.line), fault.site, "calls", said, is_sure)
