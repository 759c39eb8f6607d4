"""Texada's format: one event a line, and `--` between traces."""

import re

import numpy as np
import pyarrow as pa

from triage.traces.batches import CODED, Batches
from triage.traces.coding import Coded
from triage.traces.reading import Reading
from triage.traces.source import Source


def read(source: Source, reading: Reading) -> Batches:
    separator = re.compile(reading.separator or "--")
    ended = 0
    for block in source.blocks():
        lines = pa.array(block.decode().split("\n"), CODED)
        coded = Coded.of(pa.chunked_array([lines]))
        ends = coded.mapped(lambda line: bool(separator.fullmatch(line)), np.int8) > 0
        number = ended + ends.cumsum(dtype=np.int32)
        ended = int(number[-1])
        rows = ~ends & (coded.codes >= 0)
        event = pa.DictionaryArray.from_arrays(coded.codes[rows], pa.array(coded.values, pa.string()))
        yield pa.table({"number": number[rows], "event": event})
