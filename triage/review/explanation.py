"""For any two events, what the traces say of each rule on them, and why it is or is not asked."""

from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np

from triage.errors import TriageError
from triage.review import wording
from triage.review.state import ReviewState
from triage.rules import excerpts
from triage.rules.rule import KINDS, SCOPES, WHERE, Rule, Scope
from triage.rules.violations import occurrences, trace_of, triggers
from triage.text import counted, printable
from triage.traces.log import Log


def explain(state: ReviewState, first: str, then: str, reviewer: str) -> Iterator[str]:
    """Lines that are safe to print."""
    contents, log = state.contents, state.contents.log
    if log is None:
        raise TriageError(f"{state.file.path}: a review of a list has no rules to explain")
    if contents.about.sampled:
        yield "The counts are of the session's sample of the traces."
    for name in dict.fromkeys((first, then)):
        yield printable(_presence(log, name))
    known = all(len(occurrences(log, name)) for name in (first, then))
    for kind in KINDS:
        rule = Rule(kind, first, then)
        row = contents.find(rule.id)
        if row is None and not known:
            continue
        candidate = None if row is None else state.candidate(row)
        scopes = SCOPES if log.object is not None else SCOPES[:1]
        scope = candidate.scope if candidate and candidate.scope else _fitting(log, rule, scopes)
        yield ""
        yield printable(f"{kind}: {rule.english(scope)}")
        if candidate is None:
            yield f"  Not a candidate: {_why_not(state, log, rule)}."
        else:
            yield printable(f"  {wording.position(state, candidate)}")
            if candidate.verdict in ("none", "skip"):
                yield printable(f"  Ranked so: {'; '.join(wording.reasons(state, candidate, reviewer))}.")
        for one in scopes:
            satisfied = triggers(log, rule, one).satisfied
            kept = f"{satisfied.sum():,} of {counted(len(satisfied), 'trigger')}"
            yield f"  {WHERE[one].capitalize()}, it holds for {kept}."
        for group in excerpts.examples(log, rule, scope).breaking[:1]:
            excerpt = excerpts.excerpt(log, rule, scope, int(group.positions[0]), 5)
            yield printable(f"  It breaks in {excerpt.trace}{f', at {group.site}' if group.site else ''}:")
            yield from (f"  {line}" for line in excerpt.text())


def _presence(log: Log, name: str) -> str:
    if len(positions := occurrences(log, name)):
        traces = len(np.unique(trace_of(log, positions)))
        times = counted(len(positions), "time")
        return f"{name} occurs {times}, in {traces:,} of {counted(log.traces, 'trace')}."
    near = [other for other in log.names if name.casefold() in other.casefold() and other != name][:3]
    near = near or get_close_matches(name, log.names, 3)
    return f"{name} is not in the traces." + (f" Did you mean {' or '.join(near)}?" if near else "")


def _in_order(log: Log, rule: Rule, scope: Scope) -> bool:
    return bool(triggers(log, rule._replace(kind="response"), scope).satisfied.any())


def _fitting(log: Log, rule: Rule, scopes: tuple[Scope, ...]) -> Scope:
    reverse = Rule(rule.kind, rule.then, rule.first)
    shared = "object" in scopes and (_in_order(log, rule, "object") or _in_order(log, reverse, "object"))
    return "object" if shared else "trace"


def _why_not(state: ReviewState, log: Log, rule: Rule) -> str:
    about = state.contents.about
    if about.listing:
        return "it is not on the list that was given"
    if rule.kind not in about.settings.kinds:
        return "--kinds leaves this kind out"
    if rule.first == rule.then:
        return "an event is not paired with itself"
    if rule.kind == "never" and log.object is None:
        return "this kind needs objects, and the traces name none"
    if rule.kind != "never" and not _in_order(log, rule, "trace"):
        return "the two never occur in this order in one trace"
    if about.settings.min_confidence is not None:
        return f"it does not reach --min-confidence {about.settings.min_confidence:g}"
    if rule.kind == "never":
        return "this kind is offered for an event that ends an object's use, and calls seen before it"
    if rule.kind == "alternation":
        return "this kind is offered only where it nearly always holds"
    return "mining found too little in its favour; --min-confidence 0 offers every pair"
