"""For any two events, what the traces say of each rule on them, and why it is or is not asked."""

from collections.abc import Iterator

import numpy as np

from triage.errors import TriageError
from triage.review import wording
from triage.review.state import ReviewState
from triage.rules import excerpts
from triage.rules.calls import Call, Scope
from triage.rules.evaluator import evaluate
from triage.rules.index import trace_of
from triage.rules.kinds import KIND, ORDER_KINDS
from triage.rules.matching import is_known, matching
from triage.rules.rule import Rule, where
from triage.rules.scope import scope_of
from triage.text import counted, printable, suggestion
from triage.traces.log import Log

MOST_RICH = 6


def explain(state: ReviewState, first: str, then: str, reviewer: str) -> Iterator[str]:
    """Lines that are safe to print: each kind on the two events, and the likeliest richer rules on them."""
    rules, log = state.contents.rules, state.contents.log
    if log is None or rules is None:
        raise TriageError(f"{state.file.path}: a review of a list has no rules to explain")
    if state.contents.about.sampled:
        yield "The counts are of the session's sample of the traces."
    whole = Rule.from_id(first) if not then else None
    if not (whole or (first.strip() and then.strip())):
        raise TriageError(f"name two events, or one rule by its id; {first!r} is no rule's id")
    events = whole.events if whole else dict.fromkeys((first, then))
    yield from (printable(_presence(log, name)) for name in events)
    rich = [row for row, rule in rules.rich.items() if {first, then} <= {*rule.events}]
    rich.sort(key=lambda row: -state.forecast.probability[row])
    pairs = [whole] if whole else [Rule(kind, first, then) for kind in ORDER_KINDS]
    for rule in pairs + [rules.rich[row] for row in rich[:MOST_RICH]]:
        if (row := rules.row_of(rule)) is not None or all(is_known(log, name) for name in events):
            yield ""
            yield from map(printable, _told(state, log, rule, row, reviewer))


def _told(state: ReviewState, log: Log, rule: Rule, row: int | None, reviewer: str) -> Iterator[str]:
    candidate = None if row is None else state.candidate(row)
    scope = (candidate and candidate.scope) or scope_of(log, rule, state.contents.about.settings.scopes)
    yield f"{rule.kind}: {rule.english(scope)}"
    if not rule.is_pair:
        yield f"  id: {rule.id}"
    if candidate is None:
        yield f"  Not a candidate: {_why_not(state, log, rule, scope)}."
    else:
        yield f"  {wording.position(state, candidate)}"
        if candidate.verdict in ("none", "skip"):
            yield f"  Ranked so: {'; '.join(wording.reasons(state, candidate, reviewer))}."
    scopes: list[Scope] = ["trace"] if log.object is None else ["trace", "object"]
    for one in dict.fromkeys([*scopes, scope]):
        counts = evaluate(log, rule, one).counts
        kept = f"{counts.satisfied:,} of {counted(counts.support, 'trigger')}"
        yield f"  {where(one).removeprefix(', ').capitalize()}, it holds for {kept}."
    for group in excerpts.examples(log, rule, scope).breaking[:1]:
        excerpt = excerpts.excerpt(log, rule, scope, int(group.positions[0]), 5)
        yield f"  It breaks in {excerpt.trace}{f', at {group.site}' if group.site else ''}:"
        yield from (f"  {line}" for line in excerpt.text())


def _presence(log: Log, name: str) -> str:
    if len(positions := matching(log, (Call(name, "any"),))):
        traces = len(np.unique(trace_of(log, positions)))
        times = counted(len(positions), "time")
        return f"{name} occurs {times}, in {traces:,} of {counted(log.traces, 'trace')}."
    return f"{name} is not in the traces.{suggestion(name, log.names)}"


def _why_not(state: ReviewState, log: Log, rule: Rule, scope: Scope) -> str:
    about, kind = state.contents.about, KIND[rule.kind]
    if about.listing:
        return "it is not on the list that was given"
    if not {rule.kind, *rule.forms} <= {*about.settings.kinds}:
        return "--kinds leaves this kind out"
    if scope not in about.settings.scopes:
        return "--scopes leaves its scope out"
    if rule.first == rule.then:
        return "an event is not paired with itself"
    if not (kind.forbids or evaluate(log, rule, "trace").satisfied.any()):
        return "the two never occur in this order in one trace"
    if about.settings.min_confidence is not None:
        return f"it does not reach --min-confidence {about.settings.min_confidence:g}"
    if kind.chains == (rule.kind,) and rule.is_pair:
        return "mining found too little in its favour; --min-confidence 0 offers every pair"
    return kind.offered
