"""Reports on calls that are forbidden where they stand, or that lack the earlier call that they need."""

from collections.abc import Iterator

from triage.paths.calls import Calls
from triage.paths.duties import is_entry
from triage.paths.flow import root
from triage.paths.project import Code, Function
from triage.paths.report import Report
from triage.paths.states import ANYWHERE, Fault
from triage.paths.walk import Walk


def misused(calls: Calls, walk: Walk) -> Iterator[Report]:
    """The calls that break a clause which this same function made alert."""
    for fault in walk.faults:
        if origin := fault.state.origin:
            said = f"after `{origin.event.rpartition('.')[2]}` on line {origin.line}"
            if origin.is_new:
                said = f"on the object that line {origin.line} makes"
            yield _report(calls, walk.code, fault, said, not fault.state.doubt and calls.watch.on_objects)


def unprepared(calls: Calls) -> Iterator[Report]:
    """The calls whose earlier call is not on their path, and cannot be expected of anybody else."""
    watch = calls.watch
    if not watch.on_objects:
        for code in calls.involved:
            if (walk := calls.summary(code, [ANYWHERE])) and walk.faults and is_entry(calls, code):
                yield from (_report(calls, code, one, "here or in a caller", False) for one in walk.faults)
        return
    for code in calls.values.project.mentioning(watch.spellings(watch.breaks)):
        needy = [call for call in code.flow.calls if not watch.breaks.isdisjoint(watch.events(call))]
        for place in sorted({name for call in needy for name in code.flow.same(call.receiver)}):
            if place and not code.flow.is_local(root(place)) and watch.is_a(code, place, watch.owner):
                walk = calls.summary(code, [place])
                if walk and walk.faults and _is_its_job(calls, walk, place):
                    yield from (_report(calls, code, one, "on some path to it", False) for one in walk.faults)


def _is_its_job(calls: Calls, walk: Walk, place: str) -> bool:
    """Whether the function prepares the object on another path, or no other method of its class does."""
    code, ends = walk.code, calls.watch.ends
    if any(call.receiver == place and call.name in ends for call in walk.flow.calls):
        return True
    if not (isinstance(code, Function) and code.owner and place.startswith(f"{code.receiver}.")):
        return False
    word = place.rpartition(".")[2]
    preparing = (
        one for one in calls.values.family(code.owner) if word in one.words and not ends.isdisjoint(one.words)
    )
    # One that goes on to make the call itself prepares only for that.
    return all(
        one is code or (calls.watch.breaks.intersection(one.words) and code.name not in one.words)
        for one in preparing
    )


def _report(calls: Calls, code: Code, fault: Fault, said: str, is_sure: bool) -> Report:
    watch = calls.watch
    return Report(
        watch.listed, watch.clause, fault.event, code.site(fault.line), fault.site, "calls", said, is_sure
    )
