"""Perracotta's format: `Enter: name` is an event, `Exit:` or `Error:` ends its call, and `----` a trace."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from triage.io.input_file import InputFile
from triage.traces import patterns
from triage.traces.batches import Batches, batched, schema
from triage.traces.reading import Reading


def recognises(source: InputFile, reading: Reading) -> bool:
    return bool(re.match(r"(?:\s*(?:----|//|Exit:|Error:).*\n)*+\s*Enter:", source.head))


def read(source: InputFile, reading: Reading) -> Batches:
    rows = (row for number, calls in enumerate(_traces(source, reading)) for row in _rows(number, calls))
    return batched(rows, schema(["number", "event", "thread", "depth", "result"]))


def _rows(number: int, calls: list[list[Any]]) -> Iterator[tuple[Any, ...]]:
    # A file of Enter lines alone says nothing of nesting.
    nested = any(ending for *_, ending in calls)
    for name, thread, depth, ending in calls:
        yield number, name, thread, str(depth) if nested else None, "throw" if ending == "Error" else None


def _parts(line: str) -> tuple[str, str, str]:
    """The word, method and thread of a line such as `Enter: "a.f():Thread[main]"`."""
    word, _, call = line.strip().partition(":")
    name, _, thread = call.strip().strip('"').partition(":Thread")
    return word, name, thread


def _traces(source: InputFile, reading: Reading) -> Iterator[list[list[Any]]]:
    """Each trace's calls: name, thread, depth, and the word that ended it."""
    separates = patterns.separator(reading, "--+|----.*")
    parts = cache(_parts)
    calls: list[list[Any]] = []
    stacks: dict[str, list[list[Any]]] = defaultdict(list)
    for number, line in enumerate(source.lines(), 1):
        word, name, thread = parts(line)
        running = stacks[thread]
        if word == "Enter" and name:
            calls.append([name, thread, len(running), None])
            running.append(calls[-1])
        elif word in ("Exit", "Error"):
            for place in range(len(running) - 1, max(len(running) - 100, -1), -1):
                if running[place][0] == name:
                    running.pop(place)[-1] = word
                    break
        elif separates(line.strip()):
            yield calls
            calls = []
            stacks.clear()
        elif word and not word.startswith("//"):
            raise source.error(
                f"{source.quoted(line)} is not Perracotta's Enter:, Exit:, Error: or ----", number
            )
    yield calls
