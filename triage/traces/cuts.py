"""Which ends of a trace or an object a log does not show, as its column `cut` says."""

import numpy as np

from triage.arrays import Ints
from triage.traces.log import NONE, Unseen

TRACE_START, TRACE_END, OBJECT_START, OBJECT_END = 1, 2, 4, 8
CUTS = {
    "trace-start": TRACE_START,
    "trace-end": TRACE_END,
    "object-start": OBJECT_START,
    "object-end": OBJECT_END,
}


def unseen_ends(cuts: Ints, trace: Ints, objects: Ints | None) -> Ints:
    """Return each row's `Unseen` bits, from the cuts of any row of its trace or object."""
    unseen = np.zeros(len(trace), np.int8)
    ends = (Unseen.START, TRACE_START, OBJECT_START), (Unseen.END, TRACE_END, OBJECT_END)
    for end, of_trace, of_object in ends:
        cut = np.isin(trace, trace[cuts & of_trace > 0])
        if objects is not None:
            unit = trace.astype(np.int64) << 32 | objects.astype(np.uint32)
            cut |= np.isin(unit, unit[(cuts & of_object > 0) & (objects != NONE)])
        unseen[cut] |= int(end)
    return unseen
