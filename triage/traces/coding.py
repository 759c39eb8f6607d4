"""A column of text as integer codes, so that each distinct value is looked at only once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from triage.arrays import Ints, looked_up, numbering, pieces
from triage.traces.log import NONE


@dataclass(frozen=True)
class Coded:
    codes: Ints
    """An index in `values`, or NONE for an empty cell."""
    values: list[str]

    @staticmethod
    def of(column: pa.ChunkedArray | pa.DictionaryArray) -> "Coded":
        """Return a dictionary column with its values trimmed, in the order of their first use."""
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        codes = (whole.indices.fill_null(NONE) if whole.null_count else whole.indices).to_numpy()
        return Coded(codes, whole.dictionary.to_pylist()).renamed(str.strip)

    @staticmethod
    def of_numbers(numbers: Ints) -> "Coded":
        """Return small whole numbers, such as depths, as text."""
        return Coded(numbers, list(map(str, range(numbers.max(initial=0) + 1))))

    def as_arrow(self) -> pa.DictionaryArray:
        indices = pa.array(self.codes.astype(np.int32, copy=False), mask=self.codes < 0)
        return pa.DictionaryArray.from_arrays(indices, pa.array(self.values, pa.string()))

    def renamed(self, rename: Callable[[str], str]) -> "Coded":
        """Rename the values. Those that get one name become one, and those that get none become empty."""
        names = list(map(rename, self.values))
        if names == self.values and "" not in names:
            return self
        return self.onto([name for name in dict.fromkeys(names) if name], names)

    def onto(self, values: list[str], names: list[str] | None = None) -> "Coded":
        """Return the column coded by other values, among which its own are called `names`."""
        place = numbering(values)
        table = np.array([*(place.get(name, NONE) for name in names or self.values), NONE], np.int32)
        return Coded(looked_up(table, self.codes), values)

    def paired(self, other: "Coded", name: Callable[[str, str], str]) -> "Coded":
        """Each value named together with the other column's in its row, which may be empty."""
        width = len(other.values) + 1
        pairs = pa.array(self.codes.astype(np.int64) * width + other.codes + 1).dictionary_encode()
        seconds = ["", *other.values]
        names = [
            "" if first == NONE else name(self.values[first], seconds[second])
            for first, second in (divmod(pair, width) for pair in pairs.dictionary.to_pylist())
        ]
        return Coded(pairs.indices.to_numpy(), names).onto([*filter(None, dict.fromkeys(names))])

    def mapped(self, number: Callable[[str], int], dtype: type[np.integer] = np.int32) -> Ints:
        """A number for each row, from its text."""
        return looked_up(np.array([*map(number, self.values), number("")], dtype), self.codes)

    def take(self, rows: Ints | None) -> "Coded":
        return self if rows is None else Coded(self.codes[rows], self.values)

    def used(self) -> list[str]:
        present = np.zeros(len(self.values) + 1, bool)
        for piece in pieces(self.codes):
            present[piece.astype(np.intp)] = True
        return [self.values[code] for code in np.flatnonzero(present[:-1]).tolist()]
