"""What fixtures do to objects that the project's code has dropped. It mends no leak, so no rule sees it."""

import numpy as np

from triage.arrays import Bools
from triage.rules.index import per_log, trace_of
from triage.rules.nesting import callers
from triage.rules.objects import first_calls, of_events, owning_object
from triage.source.site import Site
from triage.traces.log import NONE, Flag, Log


@per_log
def swept_up(log: Log) -> Bools | None:
    """Return for each call whether it is such a clean-up, or None if no call is."""
    if log.flags is None or not (swept := log.flagged(Flag.CLEANUP)).any():
        return None
    every, own, outer = np.arange(len(log)), of_events(log), callers(log)
    for birth in np.unique(first_calls(log)[swept]).tolist():
        # One that was given back to the pool that made it is the pool's to close.
        later = every[birth : log.starts[trace_of(log, every[birth]) + 1]]
        owner, holder = owning_object(log, every[[birth]])[0], Site.parse(log.holder_at(birth)).function
        for call in later[(own[later] == owner) & (owner != NONE)].tolist():
            inside = outer[call] > birth and own[outer[call]] == own[birth] and not swept[outer[call]]
            returns_none = log.returned is not None and log.returned[call] == NONE
            if inside or (returns_none and Site.parse(log.site_at(call)).function == holder):
                swept[later[own[later] == own[birth]]] = False
    return swept
