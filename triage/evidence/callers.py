"""Evidence from the application's own code: where it makes the two calls, and what it protects.

It is unknown in a log without call sites. No training task has a source, so the weights of what is read
there stay as they are given here.
"""

from collections import defaultdict

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Reason, distinct, share
from triage.evidence.subject import Subject
from triage.rules.lineage import classes_called, last
from triage.rules.matching import is_known
from triage.rules.nesting import from_outside
from triage.rules.words import parse
from triage.source.behaviour import Code
from triage.source.site import Site, names_tests
from triage.source.tree import Place
from triage.traces.log import NONE, Log

WEIGHED: dict[str, dict[str, float]] = {}
REASONS = [
    Reason("the source protects {pivot} with `finally`", "protected", 1, {"protected": 0, "in_cleanup": 0}),
    Reason("several functions call one and then the other", "habit", 0.3, {"habit": 0}),
    Reason("no test calls {pivot}, but it gives something back", "unrun", 1, {"unrun": 0}),
    Reason("it is about a test's helper", "of_test_helper", 1, {"of_test_helper": 0}, against=True),
]


def columns(subject: Subject, known: Evidence) -> dict[str, Floats | Bools]:
    log, rules = subject.tally.glimpse, subject.rules
    if log.site is None:
        return {}
    sites, sites_of = [Site.parse(site) for site in log.sites], defaultdict(list)
    outside = from_outside(log) & (log.site != NONE)
    both = distinct(log.event[outside].astype(np.int64) * len(sites) + log.site[outside])
    for event, site in zip(*np.divmod(both, len(sites) or 1), strict=True):
        sites_of[event].append(sites[site])
    functions = [{site._replace(line=None) for site in sites_of[event]} for event in range(len(log.names))]
    places = np.array([len(some) for some in functions])
    in_tests = share(np.array([sum(site.in_tests for site in some) for some in functions]), places)
    own = [{site for site in some if not site.in_tests} for some in functions]
    helper = np.array([_is_test_helper(log, name) for name in log.names], bool)
    of_helper = helper[rules.first] | helper[rules.then]
    for row, rule in rules.rich.items():
        of_helper[row] |= bool(rule.of_class) and _is_test_helper(log, f"{rule.of_class}.__init__")
    found: dict[str, Floats | Bools] = {
        "of_test_helper": of_helper,
        "places": np.minimum(places[rules.first], places[rules.then]),
        "by_application": 1 - (in_tests[rules.first] + in_tests[rules.then]) / 2,
    }
    if not subject.code:
        return found
    pairs = zip(rules.first.tolist(), rules.then.tolist(), strict=True)
    in_one_function = np.array([not own[first].isdisjoint(own[then]) for first, then in pairs], bool)
    found |= _from_source(subject, subject.code, sites)
    return found | {"together": found["together"] + in_one_function > 0}


def _is_test_helper(log: Log, event: str) -> bool:
    owner = parse(event).owner
    return all(names_tests(name.split(".")[:-1]) for name in classes_called(log).get(last(owner), [event]))


def _from_source(subject: Subject, code: Code, sites: list[Site]) -> dict[str, Floats | Bools]:
    log, rules = subject.tally.glimpse, subject.rules
    assert log.site is not None
    habits, root = code.habits, code.tree.root
    is_cleanup = np.array(
        [*(Place(root / one.path, one.line or 0) in habits.cleanups for one in sites), False]
    )
    cleans_up = np.bincount(log.event, is_cleanup[log.site], len(log.names)) > 0
    spelled = [last(name.owner) if name.constructor else name.method for name in map(parse, rules.names)]
    protected, habit, together, unrun = np.zeros((4, len(rules)))
    ended_at = {(one.owner, one.method): one.place for one in habits.endings}
    (first, then), triggers = subject.expected, np.where(subject.looks_ahead, rules.first, rules.then)
    for row in subject.on_objects.tolist():
        pair = spelled[first[row]], spelled[then[row]]
        if place := habits.protected.get(pair):
            protected[row] = 1
            subject.quotes[rules.quote_key(row, "protected")] = f"{place.path.name}:{place.line}"
        ending = parse(rules.names[then[row]])
        if not rules.satisfied[row] and (place := ended_at.get((last(ending.owner), ending.method))):
            unrun[row] = not is_known(log, rules.names[then[row]])
            subject.quotes[rules.quote_key(row, "unrun")] = f"{place.path.name}:{place.line}"
        together[row] = habits.in_order[pair] > 0
        if (kept := habits.in_order[pair]) > 1:
            habit[row] = np.log(kept) * kept / habits.callers[spelled[triggers[row]]]
    found = {"protected": protected, "habit": habit, "together": together, "unrun": unrun}
    return {"in_cleanup": cleans_up[subject.roles["pivot"]], **found}
