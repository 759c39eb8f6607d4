"""Evidence from the standard library's resources that an object holds. It is unknown without any."""

import numpy as np

from triage.arrays import Evidence, Floats, Reason, share
from triage.evidence.subject import Subject
from triage.rules.nesting import callers, last_inner
from triage.rules.objects import object_of, owning_object
from triage.rules.words import parse
from triage.traces.log import NONE

WEIGHED = {
    "holds_resource": {"owed": 1.0, "forbidden": 0.5},
    "frees_resource": {"owed": 2.0, "forbidden": 1.0},
}
REASONS = [
    Reason("{pivot} closes a resource that the object holds", "frees_resource", 0.3, {"frees_resource": 0}),
    Reason("the object holds a resource", "holds_resource", 0.3, {"holds_resource": 0}),
]


def columns(subject: Subject, known: Evidence) -> dict[str, Floats]:
    log = subject.tally.glimpse
    calls = np.flatnonzero(
        np.array([parse(name).owner in subject.resources for name in log.names], bool)[log.event]
    )
    calls = calls[owning_object(log, calls) != NONE] if len(calls) else calls
    if not len(calls):
        return {}
    resource, inside = object_of(log, calls), callers(log)[calls]
    _, made, number = np.unique(resource, return_index=True, return_inverse=True)
    # One that is opened and closed within one call is not held.
    ends = np.array([parse(name).role == "closes" for name in log.names])[log.event[calls]]
    brief = ends & (inside[made] != NONE)[number] & (calls <= last_inner(log)[inside[made]][number])
    held = ~np.isin(resource, resource[brief])
    holds = np.isin(object_of(log, np.arange(len(log))), owning_object(log, calls[held]))
    frees = np.searchsorted(calls[held & ends], last_inner(log), "right") > np.searchsorted(
        calls[held & ends], np.arange(len(log))
    )
    made_calls, pivot = np.bincount(log.event, minlength=len(log.names)), subject.roles["pivot"]
    named = np.array([parse(name).role == "closes" for name in log.names])
    return {
        "holds_resource": (named * share(np.bincount(log.event, holds, len(made_calls)), made_calls))[pivot],
        "frees_resource": share(np.bincount(log.event, holds & frees, len(made_calls)), made_calls)[pivot],
    }
