"""The walks of every function in which a clause becomes alert, by its own call or by what another leaves."""

from collections import deque
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from triage.paths.crossing import Crossing
from triage.paths.flow import RESULT, Invoke, is_within, root
from triage.paths.following import MOST_DEPTH, Follower
from triage.paths.naming import is_opening
from triage.paths.openings import Opening, openers, openings
from triage.paths.project import Class, Code, Function
from triage.paths.recorded import CONSTRUCTORS
from triage.paths.states import UNSEEN, Doubt, Exit, Facts, Origin, State
from triage.paths.walk import Walk
from triage.paths.watch import Match
from triage.verbs import DEFERRING, EXITS


class Left(NamedTuple):
    """What a function leaves alert for its callers, as a factory does."""

    origin: Origin
    names: frozenset[str]
    on_error: bool


class Search:
    def __init__(self, follower: Follower) -> None:
        self.follower, self.watch, self.values = follower, follower.watch, follower.values
        self.walks: dict[Code, Walk] = {}
        self.left: dict[Function, list[Left]] = {}
        self._leaving: set[str] = set()
        """The names of the functions in `left`."""
        self._left_given: dict[Function, dict[Facts, list[Left]]] = {}
        self._openings = cache(lambda code, call: [*openings(self.watch, code, call)])
        pending = deque(openers(self.watch))
        heights = dict.fromkeys(pending, 0)
        while pending:
            height = heights.pop(code := pending.popleft())
            for caller in self._walk(code):
                if caller not in heights and height < MOST_DEPTH:
                    heights[caller] = height + 1
                    pending.append(caller)

    def _walk(self, code: Code) -> list[Code]:
        """Walk the code, and return its callers if what it leaves them has changed."""
        if not any(self._openings(code, call) or self._left_by(code, call) for call in code.flow.calls):
            return []
        walk = self.walks[code] = Walk(code, self.watch, self.follower.raising, self._after, State())
        if not isinstance(code, Function):
            return []
        self._left_given.pop(code, None)
        if (left := self._left(walk)) == self.left.get(code, []):
            return []
        self.left[code] = left
        self._leaving |= (words := self.values.spellings(code))
        ends_block = code.name in EXITS and not self.watch.is_duty
        return self.values.project.mentioning(["with"] if ends_block else words)

    def _after(self, walk: Walk, call: Invoke, state: State) -> Iterator[State]:
        """Each opening call makes a state branch off from the one that follows no object yet."""
        yield from self.follower.after(walk, call, state)
        if state.origin:
            return
        for opening in (direct := self._openings(walk.code, call)):
            yield from self._started(walk, call, state, opening)
        for target, left in () if direct else self._left_by(walk.code, call):
            if not (received := self._received(walk, call, state, target, left)):
                continue
            if left.on_error:
                walk.fail(received, self.follower.raising.failure(walk.code, call))
            else:
                yield received.knowing(call.result, True) if _is_tested(walk, call) else received

    def _started(self, walk: Walk, call: Invoke, before: State, opening: Opening) -> list[State]:
        watch, site = self.watch, walk.code.site(call.line)
        origin = Origin(call.line, watch.event(opening.method), site, opening.is_new, walk.is_conditional)
        state = _alert(walk, origin._replace(is_guess=opening.match == Match.GUESS), opening.names, before)
        result = opening.method not in watch.starts or watch.starts[opening.method].result not in (
            "false",
            "null",
        )
        if not opening.is_new and _is_tested(walk, call):
            state = state.knowing(call.result, result)
        elif not result:
            return []
        # What the opening call does within counts too.
        targets = self.follower.targets(walk, call, state)
        targets = [one for one in targets if (one.name in CONSTRUCTORS if opening.is_new else watch.is_duty)]
        if not (crossings := self.follower.entered(walk, call, state, targets)):
            return [state]
        after = self.follower.through(walk, call, state, crossings, is_start=True)
        return [one._replace(origin=origin._replace(is_guess=any(it.doubt for it in after))) for one in after]

    def _left_by(self, code: Code, call: Invoke) -> list[tuple[Function, Left]]:
        is_named = call.name in self._leaving or (self._leaving and (call.is_super or not call.receiver))
        targets = [one for one in self.values.targets(code, call) if one in self.left] if is_named else []
        run = (one for one in targets if call.is_awaited or not one.flow.is_async)
        return [(one, it) for one in run for it in self._given(one, self.follower.crossing(code, call, one))]

    def _given(self, function: Function, crossing: Crossing) -> list[Left]:
        """What the function leaves with this call's constants, since `wait=True` may leave nothing."""
        known, facts = self._left_given.setdefault(function, {}), frozenset(crossing.facts)
        if facts and facts not in known:
            known[facts] = []  # which is the answer within a cycle
            walk = Walk(function, self.watch, self.follower.raising, self._after, State(facts=facts))
            known[facts] = self._left(walk)
        return known[facts] if facts else self.left[function]

    def _left(self, walk: Walk) -> list[Left]:
        """What a function leaves alert in places that its callers have."""
        found: dict[tuple[frozenset[str], bool], Origin] = {}
        ended = {one.state.origin for one in walk.exits if one.is_ended}
        for one in sorted(walk.exits, key=_directness):
            state, origin, on_error = one.state, one.state.origin, one.how == "raise"
            names = frozenset(name for name in state.names if walk.is_outer(name) and name[-1] != UNSEEN)
            if not (origin and state.is_alert and names) or state.is_kept or walk.flow.is_generator:
                continue
            # These are the function's own faults, or are true of some of its paths only.
            if on_error and (origin.is_new or is_opening(walk.code.name)):
                continue
            if origin.is_guess and self.watch.resource.layer:
                continue
            if not origin.is_new and (origin in ended or (origin.is_conditional and not self.watch.is_duty)):
                continue
            # An item of a tuple may be there only if another item says so.
            is_guess = ".[" in "".join(names) if origin.is_new else origin.is_conditional
            is_guess |= bool(state.doubt) and not (origin.is_new and self.watch.is_duty)
            is_guess |= RESULT in names and self._returns_another_class(walk.code)
            found.setdefault((names, on_error), origin._replace(is_guess=origin.is_guess or is_guess))
        return [Left(origin, *key) for key, origin in found.items() if (key[0], False) in found]

    def _returns_another_class(self, code: Code) -> bool:
        """Whether a factory may also return one of the project's classes that the rule is not about."""
        kinds = self.values.kinds(code, RESULT)
        return any(isinstance(one, Class) and not self.watch.is_of(one, self.watch.owner) for one in kinds)

    def _received(
        self, walk: Walk, call: Invoke, before: State, target: Function, left: Left
    ) -> State | None:
        """What a function left alert, in its caller's terms. None if it is for another object to keep."""
        crossing, origin = self.follower.crossing(walk.code, call, target), left.origin
        names, holders = crossing.outward(left.names), {root(name) for name in left.names} - {RESULT}
        is_ours = holders == {target.receiver} and (walk.receiver, target.receiver) in crossing.pairs
        if is_part := origin.is_new and bool(holders) and not is_ours:
            kinds = self.values.kinds(walk.code, call.result) if target.name in CONSTRUCTORS else []
            if not any(isinstance(kind, Class) and self.values.closers(kind) for kind in kinds):
                return None
        if call.is_awaited and not target.flow.is_async:
            names -= {call.result}  # The `await` has used up what the function returned.
        if not origin.is_new:
            names = frozenset(one for name in names for one in walk.flow.same(name))
        origin = origin._replace(
            line=call.line,
            is_indirect=is_ours,
            is_conditional=walk.is_conditional or origin.is_conditional,
            is_guess=origin.is_guess or is_part or not self.values.callees(walk.code, call),
        )
        return _alert(walk, origin, names, before) if names else None


def _alert(walk: Walk, origin: Origin, names: frozenset[str], before: State) -> State:
    """A new state. Its end may have been arranged already, as in `stack.callback(lock.release)`."""
    state = State(origin, names, True, Doubt.UNSURE if origin.is_guess else Doubt.NONE, before.facts)
    deferring = (call for call in walk.flow.calls if call.name in DEFERRING and call.line < origin.line)
    if any(one.place in names for call in deferring for one in call.arguments):
        return state.calmed(origin.line)
    methods = (place for place in walk.flow.passed if not any(is_within(name, place) for name in names))
    return state.doubted(Doubt.KEPT) if any(walk.hands_on(place, state) for place in methods) else state


def _directness(leaving: Exit) -> tuple[object, ...]:
    """Sorts first the exit that is to stand for all that leave the same places alert."""
    origin = leaving.state.origin
    return (origin.is_indirect, leaving.state.doubt, leaving.line, origin) if origin else ()


def _is_tested(walk: Walk, call: Invoke) -> bool:
    """Whether a condition looks at the call's result, which then says if it succeeded."""
    return any(key == call.result or call.result in walk.flow.sources.get(key, ()) for key in walk.flow.tests)
