"""Many lines of a log at once. Lines that differ only in their numbers and ids have one shape.

Python then looks at one line of each shape, and everything else is done on whole arrays.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage.arrays import Ints
from triage.traces.coding import Coded

_MAX_SHAPES = 1 << 17
_BLANKS = re.compile("\0+")


class Lines(NamedTuple):
    text: pa.Array
    examples: Coded
    """For each line, the first of its shape, which has every word in the same place."""
    alike: Coded
    """The first that has its shape but for the lengths of its numbers and ids."""


def _strings(text: object, offsets: Ints) -> pa.Array:
    buffers = pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(text)
    return pa.StringArray.from_buffers(len(offsets) - 1, *buffers)


class Shapes:
    """Remembers the first line of each shape, so that every block is described by the same examples."""

    def __init__(self, telling: Sequence[str] = ()) -> None:
        """Lines also differ in shape where the first match of one of the `telling` regexes does."""
        self._telling = telling
        self._examples: dict[str, tuple[str, str]] = {}
        self._alike: dict[str, str] = {}

    def of(self, text: bytes) -> Lines:
        """Return the lines of a block of UTF-8."""
        text = text if text.endswith(b"\n") else text + b"\n"
        starts = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)
        lines = _strings(text.replace(b"\n", b""), starts - np.arange(len(starts)))
        shapes = _strings(_blanked(text), starts)
        for regex in self._telling:
            told = pc.extract_regex(lines, f"(?P<all>{regex})").field(0)
            shapes = pc.binary_join_element_wise(shapes, told, "")
        shapes = shapes.dictionary_encode()
        codes = shapes.indices.to_numpy()
        # Codes are given in order of appearance, so the running maximum rises at each first use.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
        if len(self._examples) > _MAX_SHAPES:
            self._examples, self._alike = {}, {}
        found = map(self._example, shapes.dictionary.to_pylist(), lines.take(firsts).to_pylist())
        exact, alike = map(list, zip(*found, strict=True))
        return Lines(lines, Coded(codes, exact), Coded(codes, alike))

    def _example(self, shape: str, line: str) -> tuple[str, str]:
        if shape not in self._examples:
            self._examples[shape] = line, self._alike.setdefault(_BLANKS.sub("\0", shape), line)
        return self._examples[shape]


def _blanked(text: bytes) -> Ints:
    """Return the text with a zero for each character of a word that holds a digit."""
    characters = np.frombuffer(text, np.uint8)
    digits = characters - np.uint8(ord("0")) < 10
    words = ((characters | 32) - np.uint8(ord("a")) < 26) | digits
    blank = np.zeros(len(text), np.uint8)
    for order in ("little", "big"):
        # Added as long numbers with a bit for each character, a digit's carry runs to the end of its word.
        packed = [np.packbits(marks, bitorder=order).tobytes() for marks in (digits, words)]
        digit, word = (int.from_bytes(bits, order) for bits in packed)
        reached = (((word + digit) ^ word) & word | digit).to_bytes(len(packed[0]), order)
        blank |= np.unpackbits(np.frombuffer(reached, np.uint8), count=len(text), bitorder=order)
    blanked: Ints = characters * ~blank.view(bool)
    return blanked


def sliced(lines: Lines, span: Callable[[str], tuple[int, int]]) -> pa.Array:
    """Return from each line the bytes that `span` finds in its example, or null where it finds none."""
    spans = np.array([*map(span, lines.examples.values)], np.int32)[lines.examples.codes]
    _, starts, text = lines.text.buffers()
    pieces = _strings(text, (spans + np.frombuffer(starts, np.int32, len(spans))[:, None]).ravel())
    return pieces.take(pa.array(np.arange(0, 2 * len(spans), 2), mask=spans[:, 0] == spans[:, 1]))


def extracted(lines: pa.Array, regex: re.Pattern[str]) -> pa.Array:
    """Return the first group of the regex in each line, or null."""
    # Arrow's engine is several times faster, but its classes such as \w hold only ASCII.
    if regex.groups and pc.all(pc.string_is_ascii(lines)).as_py():
        with suppress(pa.ArrowInvalid):
            return pc.extract_regex(lines, regex.pattern).flatten()[0]
    group = min(regex.groups, 1)
    return pa.array([found and found[group] for found in map(regex.search, lines.to_pylist())], pa.string())
