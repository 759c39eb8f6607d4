"""Reports on what a class keeps in `self`: a part that `close` forgets or skips, or that is dropped."""

from collections.abc import Iterator

from triage.paths.calls import Calls, is_closing
from triage.paths.duties import is_ended, way_of
from triage.paths.flow import root
from triage.paths.project import Class, Function
from triage.paths.raising import Risk
from triage.paths.recorded import CONSTRUCTORS
from triage.paths.report import Report
from triage.paths.states import Doubt, State
from triage.paths.walk import Walk
from triage.paths.watch import Match
from triage.rules.words import parse


def of_owners(calls: Calls) -> Iterator[Report]:
    parts: dict[tuple[Class, str], Match] = {}
    for function, left in calls.left.items():
        for state in (one.state for one in left if not one.on_error):
            kept = sorted(_part(function, name) for name in state.names if _part(function, name))
            if (
                function.owner
                and "classmethod" not in function.decorators
                and kept
                and state.origin
                and not state.origin.is_indirect
            ):
                yield from _forgotten(calls, function, function.owner, kept, state)
                match = Match.GUESS if state.origin.is_guess else Match.YES
                parts |= dict.fromkeys(
                    ((function.owner, part) for part in kept if state.origin.is_new), match
                )
    for (owner, part), match in (_ended_parts(calls) | parts).items():
        for method in calls.values.family(owner):
            if part.rpartition(".")[2] in method.words and method.name not in CONSTRUCTORS:
                yield from _dropped(calls, method, part, match)


def _part(function: Function, place: str) -> str:
    """`.pool.lock` for `self.pool.lock`, and nothing for a place that is no attribute of `self`."""
    return (
        place.removeprefix(function.receiver)
        if root(place) == function.receiver and ".[" not in place
        else ""
    )


def _following(calls: Calls, method: Function, parts: list[str]) -> Walk | None:
    return calls.summary(method, [method.receiver + part for part in parts]) if method.receiver else None


def _ended_parts(calls: Calls) -> dict[tuple[Class, str], Match]:
    """The attributes of the rule's class on which a method makes the call that is owed."""
    watch, found = calls.watch, {}
    for code in calls.values.project.mentioning(watch.ends) if not watch.listed.pack else ():
        if isinstance(code, Function) and code.owner:
            for call in code.flow.calls:
                if call.name in watch.ends and (part := _part(code, call.receiver)):
                    found[code.owner, part] = watch.is_a(code, call.receiver, watch.owner)
    return {key: match for key, match in found.items() if match}


def _forgotten(
    calls: Calls, opener: Function, owner: Class, parts: list[str], state: State
) -> Iterator[Report]:
    """Report a part that the owner's closing methods leave owed or, if it has none, every method."""
    watch, origin = calls.watch, state.origin
    assert origin

    def settles(method: Function) -> bool:
        walk = _following(calls, method, parts)
        return (
            not walk
            or all(one.how != "return" for one in walk.exits)
            or any(not one.state.is_alert or one.state.doubt == Doubt.KEPT for one in walk.exits)
        )

    words = {word for part in parts for word in part.split(".")}
    closers = (
        [one for kind in (owner, *calls.values.subclasses(owner)) for one in calls.closers(kind)]
        if origin.is_new
        else []
    )
    if any(map(settles, closers)):
        return
    others = [
        one for one in calls.values.family(owner) if one is not opener and not words.isdisjoint(one.words)
    ]
    is_ended_elsewhere = any(map(settles, others)) or (
        origin.is_new and _is_ended_outside(calls, owner, words)
    )
    if (is_ended_elsewhere and not closers) or opener in closers:
        return
    closer, place = (
        next(iter(calls.closers(owner)), None) if origin.is_new else None,
        opener.receiver + parts[0],
    )
    said = f"since no method of `{owner.name}` does that for `{place}`"
    if closer:
        said = f"since `{closer.site(0).function}` does not do that for `{place}`"
    is_sure = bool(closer) and not (is_ended_elsewhere or state.doubt or watch.resource.lasts)
    site = opener.site(origin.line)
    yield Report(
        watch.listed, watch.clause, origin.event, site, origin.site or site, "returns", said, is_sure
    )


def _is_ended_outside(calls: Calls, owner: Class, words: set[str]) -> bool:
    """Whether any code ends an attribute of this name through another object, as in `client.sock.close()`."""
    return any(
        call.receiver.rpartition(".")[2] in words
        and call.receiver.count(".") > (root(call.receiver) == "self")
        and is_closing(call.name)
        for code in calls.values.project.mentioning(words - {""})
        for call in code.flow.calls
    )


def _skips_end(walk: Walk, place: str, line: int, endings: list[int]) -> bool:
    """Whether a `return` lies between a use of the part and the end that the method otherwise gives it."""
    return max(endings, default=0) > line and any(
        one.receiver == place and one.line < line for one in walk.flow.calls
    )


def _dropped(calls: Calls, method: Function, part: str, match: Match) -> Iterator[Report]:
    """Reports on a method that lets go of a part, or that is to end it and can fail before it does."""
    watch, place, flow = calls.watch, method.receiver + part, method.flow
    if not (walk := _following(calls, method, [part])):
        return
    endings = [one.state.changed for one in walk.exits if is_ended(one)]
    is_live = flow.tests[place] or any(call.receiver == place for call in flow.calls)
    for one in walk.exits:
        state, failure = one.state, one.state.failure
        if not state.is_alert or state.doubt > Doubt.LENT or one.how == "yield":
            continue
        is_lost, is_error = (
            not any(map(walk.is_outer, state.names)),
            one.how == "raise" and failure and failure.risk,
        )
        if is_error and endings and (is_lost or parse(method.name).role == "closes"):
            is_sure = (
                is_lost
                and match == Match.YES
                and bool(failure and failure.risk == Risk.PLAUSIBLE)
                and not watch.resource.lasts
            )
            site, (way, said) = method.site(min(endings)), way_of(one)
        elif one.how == "return" and is_lost and is_live and place in flow.sources:
            is_sure, site, way = False, method.site(state.changed), way_of(one)[0]
            said = f"since `{place}` is overwritten here"
        elif one.how == "return" and not is_lost and _skips_end(walk, place, one.line, endings):
            is_sure, site, (way, said) = False, method.site(max(endings)), way_of(one)
        else:
            continue
        yield Report(watch.listed, watch.clause, watch.clause.at[0].name, site, site, way, said, is_sure)
