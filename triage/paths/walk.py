"""The walk over every path of one function, with the set of states that can reach each step.

    f = open(path)        # {before} -> {before, f is owed}
    if not f.read(1):
        return            # an exit, in which f is owed
    f.close()             # {before, calm}

No flow graph is built. A block maps states to states, and notes each other way out in `exits`, from where
loops and `try` statements take those that they catch. What a call does is for `following.py` to say.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeAlias

from triage.paths.flow import (
    RESULT,
    All,
    Atom,
    Bind,
    Branch,
    Invoke,
    Keep,
    Leave,
    Lookup,
    Loop,
    Not,
    Step,
    Test,
    Try,
    Yield,
    is_within,
    moved,
    root,
)
from triage.paths.naming import says_open
from triage.paths.project import Code, Function
from triage.paths.raising import LOOKUP, Failure, Raising, Risk
from triage.paths.states import MOST_ATTRIBUTES, Doubt, Exit, Fault, Origin, State
from triage.paths.watch import Watch
from triage.verbs import CLOSING, EXITS

States: TypeAlias = set[State]
MOST_STATES = 96
"""With more states than this at one step, we forget which conditions led to each."""
_MOST_ROUNDS = 3


class Walk:
    def __init__(
        self,
        code: Code,
        watch: Watch,
        raising: Raising,
        after_call: Callable[["Walk", Invoke, State], Iterable[State]],
        start: State,
    ) -> None:
        self.code, self.flow, self.watch, self.raising, self.after_call = (
            code,
            code.flow,
            watch,
            raising,
            after_call,
        )
        self.receiver = code.receiver if isinstance(code, Function) else ""
        self.exits: list[Exit] = []
        self.faults: list[Fault] = []
        self._conditions = self._handlers = self._loops = 0
        self.block(self.flow.steps, {start})

    @property
    def is_conditional(self) -> bool:
        """Whether the function can return without passing the current step."""
        return bool(self._conditions) or any(one.how == "return" for one in self.exits)

    @cached_property
    def outcomes(self) -> set[Exit]:
        """The exits, with only what a caller needs to know. Many are then the same."""
        # To end the object after an error says nothing about a call that succeeds.
        states = [
            (one.how if one.state.is_alert or not one.state.failure else "raise", one.state)
            for one in self.exits
        ]
        return {Exit(how, 0, State(None, one.names, one.is_alert, one.doubt)) for how, one in states}

    def fail(self, state: State, failure: Failure) -> None:
        """Note that the current step may raise."""
        is_second = state.failure and state.failure.is_accident
        if not is_second and (failure.risk or (self._handlers and failure.error)):
            self.exits.append(Exit("raise", failure.line, state._replace(failure=failure)))

    def is_outer(self, place: str) -> bool:
        """Whether the place outlasts this call of the function, as a parameter or its attribute does."""
        return not self.flow.is_local(root(place))

    def hands_on(self, place: str, state: State) -> bool:
        """Whether whoever gets the value of this place can end the object."""
        whole, _, method = place.rpartition(".")
        if method in self.watch.ends or method in (*CLOSING, *EXITS):
            return any(is_within(name, whole) for name in state.names)
        if state.origin and state.origin.is_new:
            return any(is_within(name, place) for name in state.names)
        return (
            any(is_within(name, place) for name in state.names) if place[:1] == "%" else place in state.names
        )

    def block(self, steps: Iterable[Step], states: States) -> States:
        for step in steps:
            if not states:
                break
            states = self._step(step, _fewer(states) if len(states) > MOST_STATES else states)
        return states

    def _step(self, step: Step, states: States) -> States:
        match step:
            case Invoke():
                return {after for state in states for after in self.after_call(self, step, state)}
            case Bind():
                return {self._bound(step, state) for state in states}
            case Keep(place):
                return {one.doubted(Doubt.KEPT) if self.hands_on(place, one) else one for one in states}
            case Lookup(line) if self._handlers:
                for state in states:
                    self.fail(state, Failure(Risk.NONE, line, f"if line {line} raises", LOOKUP))
            case Yield():
                return self._yield(step, states)
            case Leave():
                self.exits += (_leaving(step, state) for state in states)
                return set()
            case Branch() | Loop():
                self._conditions += 1
                states = self._branch(step, states) if isinstance(step, Branch) else self._loop(step, states)
                self._conditions -= 1
            case Try():
                return self._try(step, states)
        return states

    def _bound(self, bind: Bind, state: State) -> State:
        target, source = bind.target, bind.source
        is_tested = self.flow.tests[target] or (target[0] == "%" and ".[" in target)
        if is_tested or any(target in key for key, _ in state.facts):
            truth = next((truth for key, truth in state.facts if key == source), bind.truth)
            facts = {
                fact for fact in state.facts if not any(is_within(one, target) for one in fact[0].split())
            }
            facts |= {(target, truth)} if truth is not None and is_tested else set()
            state = state._replace(facts=frozenset(facts))
        if not any(name.startswith((target, root(source) or target)) for name in state.names):
            return state
        if self.hands_on(source, state) and not self._can_follow(target, source, state):
            return state.doubted(Doubt.KEPT)
        stay = {name for name in state.names if not is_within(name, target)}
        come = {moved(name, source, target) for name in state.names if source and is_within(name, source)}
        names = frozenset(stay | {name for name in come if name.count(".") <= MOST_ATTRIBUTES})
        return state._replace(names=names, changed=bind.line if state.names - names else state.changed)

    def _can_follow(self, target: str, source: str, state: State) -> bool:
        """Whether the object can still be followed after this assignment."""
        if not any(is_within(name, source) for name in state.names):
            return False  # The value is one of its methods.
        variable = root(target)
        if target == variable:
            return target == RESULT or (isinstance(self.code, Function) and target not in self.flow.shared)
        return variable[0] == "%" if ".[" in target else variable == self.receiver

    def _yield(self, step: Yield, states: States) -> States:
        if isinstance(self.code, Function) and self.code.is_context_manager:
            said = f"if the caller's block raises at the `yield` on line {step.line}"
            failure = Failure(Risk.PLAUSIBLE, step.line, said, is_of_block=True)
        else:
            failure = Failure(
                Risk.POSSIBLE,
                step.line,
                f"if the caller stops at the `yield` on line {step.line}",
                "CancelledError",
            )
            states = self._step(Keep(step.place), states)
        for state in states:
            self.exits.append(Exit("yield", step.line, state))
            if state.is_alert and self.watch.is_duty:
                self.fail(state, failure)
        return states

    def _split(self, test: Test, states: States) -> tuple[States, States]:
        """The states in which the condition may be true, and those in which it may be false."""
        if isinstance(test, Not):
            return self._split(test.test, states)[::-1]
        false: States = set()
        if isinstance(test, All):
            for part in test.tests:
                states, failed = self._split(part, states)
                false |= failed
            return states, false
        true: States = set()
        for state in self.block(test.steps, states):
            for truth, after in self._outcomes(test, state):
                (true if truth else false).add(after)
        return true, false

    def _outcomes(self, test: Atom, state: State) -> Iterator[tuple[bool, State]]:
        key, known = test.key, dict(state.facts).get(test.key)
        whole, _, attribute = key.rpartition(".")
        if key in state.names:
            known = True
        elif self.watch.is_duty and whole in state.names and says_open(attribute) is not None:
            known = says_open(attribute)
        is_retested = self.flow.last_tests.get(key) is not test or (self._loops and key[0] != "%")
        if known is not None:
            yield known, state if is_retested else state._replace(facts=state.facts - {(key, known)})
            return
        if not self.watch.is_duty:
            if _asks_about(test, state):
                return  # Whoever asks the object for its state knows what is allowed.
            state = state.doubted(Doubt.UNSURE)
        elif any(is_within(word, name) for word in key.split() for name in state.names):
            state = state.doubted(Doubt.UNSURE)
        is_retested = is_retested and self.flow.tests[key] > 1 and (state.is_alert or not state.origin)
        for truth in (True, False):
            yield truth, state.knowing(key, truth) if is_retested else state

    def _branch(self, branch: Branch, states: States) -> States:
        true, false = self._split(branch.test, states)
        after = self.block(branch.then, true) | self.block(branch.otherwise, false)
        return self._trusting(branch.test, states, after)

    def _trusting(self, test: Test | None, before: States, after: States) -> States:
        """A clean-up under a condition probably knows what it does, and surely so if it asks the object."""
        ended = _settled(after) - _settled(before)
        if not ended:
            return after
        skipped = {one for one in after if one.is_alert and one.origin in ended and not one.is_kept}
        skipped -= {one for one in skipped if one.is_new and any(map(self.is_outer, one.names))}
        return after - skipped | {one.doubted(Doubt.UNSURE) for one in skipped if not _asks_about(test, one)}

    def _loop(self, loop: Loop, states: States) -> States:
        seen, fresh, done, broken = set(states), states, set[State](), set[State]()
        self._loops += 1
        for _ in range(_MOST_ROUNDS):
            going, ending = self._split(loop.test, fresh) if loop.test else (fresh, set())
            first = len(self.exits)
            fresh = self.block(loop.body, going)
            fresh = fresh.union(one.state for one in self._take(first, "continue")) - seen
            broken.update(one.state for one in self._take(first, "break"))
            seen |= fresh
            done |= ending
        self._loops -= 1
        after = self.block(loop.otherwise, done) | broken
        # A loop that ends the object is taken to run at least once.
        ended = _settled(after) - _settled(states) & {state.origin for state in states}
        return {state for state in after if not (state in states and state.origin in ended)}

    def _take(self, first: int, *ways: str) -> list[Exit]:
        """Remove and return the exits of these ways, from the one at `first` on."""
        later = self.exits[first:]
        self.exits[first:] = [one for one in later if one.how not in ways]
        return [one for one in later if one.how in ways]

    def _try(self, attempt: Try, states: States) -> States:
        first = len(self.exits)
        self._handlers += bool(attempt.handlers)
        after = self.block(attempt.body, states)
        self._handlers -= bool(attempt.handlers)
        raised = _likeliest(self._take(first, "raise"))
        after = self.block(attempt.otherwise, after)
        self._conditions += 1
        for handler in attempt.handlers:
            caught, raised = self._caught(handler.errors, raised)
            after |= self.block(handler.body, caught | {state for state in states if not state.origin})
        self._conditions -= 1
        self.exits += (
            one for one in raised if one.state.failure and (one.state.failure.risk or self._handlers)
        )
        leavings = self._take(first, "return", "raise", "break", "continue") if attempt.final else []
        for leaving in dict.fromkeys(leavings):
            for state in self.block(attempt.final, {leaving.state}):
                # An error that the clean-up handles does not end the one that is under way.
                failure = leaving.state.failure if leaving.how == "raise" else state.failure
                self.exits.append(leaving._replace(state=state._replace(failure=failure)))
        return self.block(attempt.final, after)

    def _caught(self, errors: tuple[str, ...], raised: list[Exit]) -> tuple[States, list[Exit]]:
        """The states in which a handler starts, and the errors that may pass it."""
        caught, passing = set[State](), []
        for one in raised:
            failure = one.state.failure
            assert failure
            may, always = self.raising.catches(errors, failure)
            if may:
                caught.add(one.state if one.state.origin else one.state._replace(failure=None))
            if may and not always and failure.error != "CancelledError":
                # The author has said which errors are to be expected here.
                one = one._replace(state=one.state._replace(failure=failure._replace(risk=Risk.POSSIBLE)))
            passing += [one] * (not always)
        return caught, passing


def _leaving(leave: Leave, state: State) -> Exit:
    is_passed_on = state.failure and (state.failure.is_accident or not leave.error)
    if leave.how == "raise" and (leave.error == "AssertionError" or not is_passed_on):
        risk = Risk.NONE if leave.error in ("AssertionError", "SystemExit") else Risk.PLAUSIBLE
        state = state._replace(
            failure=Failure(risk, leave.line, f"at the `raise` on line {leave.line}", leave.error, True)
        )
    return Exit(leave.how, leave.line, state, leave.error == "end")


def _asks_about(test: Test | None, state: State) -> bool:
    """Whether a condition looks at the object."""
    if not isinstance(test, Atom):
        parts = [test.test] if isinstance(test, Not) else test.tests if test else []
        return any(_asks_about(part, state) for part in parts)
    places = test.key.split()
    for call in (step for step in test.steps if isinstance(step, Invoke)):
        places += [call.receiver, *(one.place for one in call.arguments if call.name != "getattr")]
    return any(is_within(place, name) for place in places for name in state.names)


def _settled(states: States) -> set[Origin | None]:
    """The objects that were ended or handed on, on some of these paths."""
    return {one.origin for one in states if one.origin and (not one.is_alert or one.doubt == Doubt.KEPT)}


def _likeliest(exits: list[Exit]) -> list[Exit]:
    """Of the errors of one class that leave one state, the likeliest and earliest."""
    best: dict[object, Exit] = {}
    for one in sorted(exits, key=lambda one: (-(one.state.failure or (0,))[0], one.line)):
        failure = one.state.failure
        best.setdefault((one.state._replace(failure=None), failure and failure[3:]), one)
    return [*best.values()]


def _fewer(states: States) -> States:
    """States that differ only in their past become one, which is in doubt if it forgets a condition."""
    alike = defaultdict(list)
    for state in sorted(states, key=lambda one: (one.failure or (), one.changed)):
        alike[state._replace(facts=frozenset(), failure=None, changed=0)].append(state)
    merged = set()
    for first, *others in alike.values():
        state = first._replace(facts=first.facts.intersection(*(one.facts for one in others)))
        # No condition can lead to the end of an object that has no name.
        is_named = any(name[0] != "%" for name in state.names)
        merged.add(state.doubted(Doubt.UNSURE) if others and is_named else state)
    return merged
