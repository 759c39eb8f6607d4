"""The records of a JSON or JSON Lines file, one at a time, however large the file."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, TypeAlias

from triage.errors import TriageError
from triage.io.input_file import InputFile

Record: TypeAlias = dict[str, Any]

MAX_VALUE = 1 << 26
_MAX_LISTS = 20
_AHEAD = 1 << 16
# Commas count as space, so that the trailing comma which Chrome's format allows is no fault.
_SPACE = re.compile(r"[\s,\x1e\ufeff]*")
_DECODE = json.JSONDecoder(strict=False).raw_decode


def records(source: InputFile, lists: Collection[str] = (), unclosed: bool = False) -> Iterator[Record]:
    """The objects in the file and its arrays. One that has any of the keys `lists` stands for those in there.

    With `unclosed`, an array at the top may lack its closing bracket.
    """
    stream = _Stream(source, frozenset(lists), unclosed)
    try:
        while stream.peek():
            yield from stream.records(0)
    except RecursionError:
        raise stream.error("the JSON is nested too deeply") from None


def text(value: object) -> str:
    """A field as a cell of a table."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value) if type(value) is int else json.dumps(value)


class _Stream:
    def __init__(self, source: InputFile, lists: frozenset[str], unclosed: bool) -> None:
        self.source, self.lists, self.unclosed = source, lists, unclosed
        self.chunks = source.chunks()
        self.text, self.at, self.lines, self.ended = "", 0, 0, False

    def error(self, cause: str, at: int | None = None) -> TriageError:
        return self.source.error(
            cause, self.lines + self.text.count("\n", 0, self.at if at is None else at) + 1
        )

    def fill(self, size: int) -> None:
        self.lines += self.text.count("\n", 0, self.at)
        pieces = [self.text[self.at :]]
        while sum(map(len, pieces)) < size and not self.ended:
            pieces.append(next(self.chunks, b"").decode())
            self.ended = not pieces[-1]
        self.text, self.at = "".join(pieces), 0

    def peek(self) -> str:
        """The next character that is not space, or "" at the end."""
        while True:
            self.at = _SPACE.match(self.text, self.at).end()  # type: ignore[union-attr]
            if self.ended or len(self.text) - self.at >= _AHEAD:
                return self.text[self.at : self.at + 1]
            self.fill(2 * _AHEAD)

    def value(self) -> Any:
        while True:
            try:
                value, self.at = _DECODE(self.text, self.at)
                return value
            except json.JSONDecodeError as error:
                if error.pos < len(self.text) - 6 and not error.msg.startswith("Unterminated"):
                    raise self.error(f"is not valid JSON ({error.msg.lower()})", error.pos) from None
                if self.ended:
                    raise self.error("the JSON is cut off or ends wrongly", error.pos) from None
            except ValueError:
                raise self.error("a number is too long") from None
            if (size := len(self.text) - self.at) >= MAX_VALUE:
                raise self.error(f"one JSON value is over {MAX_VALUE >> 20} MB long")
            self.fill(min(2 * size + 1, MAX_VALUE))

    def records(self, depth: int) -> Iterator[Record]:
        if depth > _MAX_LISTS:
            raise RecursionError
        if self.text.startswith("[", self.at):
            self.at += 1
            while (following := self.peek()) != "]":
                if not following and self.unclosed and not depth:
                    return
                yield from self.records(depth + 1)
            self.at += 1
            return
        try:
            value, self.at = _DECODE(self.text, self.at)
        except ValueError:
            if self.text.startswith("{", self.at):
                yield from self.members(depth)
                return
            value = self.value()
        if type(value) is dict and self.lists.isdisjoint(value):
            yield value
        else:
            yield from self.within(value)

    def members(self, depth: int) -> Iterator[Record]:
        """An object that is too large to decode at once."""
        self.at += 1
        record, wraps = {}, False
        while self.peek() != "}":
            name = self.value()
            if not isinstance(name, str) or self.peek() != ":":
                raise self.error("is not valid JSON, or is cut off (expecting a name and a colon)")
            self.at += 1
            self.peek()
            if name in self.lists:
                wraps = True
                yield from self.records(depth + 1)
            else:
                record[name] = self.value()
        self.at += 1
        if not wraps:
            yield record

    def within(self, value: object) -> Iterator[Record]:
        if isinstance(value, dict) and self.lists.isdisjoint(value):
            yield value
        elif isinstance(value, dict | list):
            for item in value if isinstance(value, list) else (value[k] for k in value if k in self.lists):
                yield from self.within(item)
        elif value is not None:
            raise self.error(f"holds the JSON value {text(value)[:40]!r} where an object should be")
