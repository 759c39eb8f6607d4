"""Evidence from the standard library's resources that an object holds. It is unknown without any."""

import numpy as np

from triage.arrays import Evidence, Floats, Reason, share
from triage.evidence.subject import Subject
from triage.rules.nesting import callers, last_inner
from triage.rules.objects import object_of, of_events, owning_object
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
    of_resource = np.array([parse(name).owner in subject.resources for name in log.names], bool)
    calls = np.flatnonzero(of_resource[log.event])
    calls = calls[owning_object(log, calls) != NONE] if len(calls) else calls
    if not len(calls):
        return {}
    resource, inside = object_of(log, calls), callers(log)[calls]
    _, made, number = np.unique(resource, return_index=True, return_inverse=True)
    closes = np.array([parse(name).role == "closes" for name in log.names])
    ends = closes[log.event[calls]]
    # One that is opened and closed within one call is not held.
    brief = ends & (inside[made] != NONE)[number] & (calls <= last_inner(log)[inside[made]][number])
    held = ~np.isin(resource, resource[brief])
    holds = np.isin(of_events(log), owning_object(log, calls[held]))
    # A call frees one if a closing call runs inside it.
    closing, every = calls[held & ends], np.arange(len(log))
    frees = np.searchsorted(closing, last_inner(log), "right") > np.searchsorted(closing, every)
    made_calls, pivot = np.bincount(log.event, minlength=len(log.names)), subject.roles["pivot"]
    return {
        "holds_resource": (closes * share(np.bincount(log.event, holds, len(made_calls)), made_calls))[pivot],
        "frees_resource": share(np.bincount(log.event, holds & frees, len(made_calls)), made_calls)[pivot],
    }
