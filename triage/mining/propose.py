"""Which pairs of names are worth counting."""

import numpy as np

from triage.arrays import Ints, ranges
from triage.mining.cells import Cells
from triage.mining.units import Units, batches


def together(units: Units) -> Ints:
    cells = Cells.of(units)
    name = cells.name[np.argsort(cells.unit, kind="stable")]
    width = np.bincount(cells.unit, minlength=len(units))
    start = np.cumsum(width) - width
    found = [np.zeros(0, np.int64)]
    for batch in batches(width[cells.unit], 1 << 22):
        unit = cells.unit[batch]
        first, then = np.repeat(cells.name[batch], width[unit]), name[ranges(start[unit], width[unit])]
        found.append(np.unique((first * units.names + then)[first != then]))
    return np.unique(np.concatenate(found))
