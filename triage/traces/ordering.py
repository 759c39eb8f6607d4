"""The order of a log's rows: by trace, then by time, then as in the file."""

import numpy as np
import pyarrow as pa

from triage.arrays import Bools, Ints
from triage.traces.coding import Coded
from triage.traces.reading import Reading
from triage.traces.source import Source


def in_order(table: pa.Table, trace: Coded, kept: Bools, source: Source, reading: Reading) -> Ints | None:
    """The kept rows in order, or None if that is every row as it stands."""
    if kept.all() and (trace.codes[1:] >= trace.codes[:-1]).all():
        return None
    rows = np.flatnonzero(kept)
    # One sort of packed numbers is stable, and many times faster than a stable argsort.
    rows |= trace.codes[kept].astype(np.int64) << 32
    rows.sort()
    rows &= 0xFFFFFFFF
    return rows
