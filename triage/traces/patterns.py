"""The user's regexes, which find events in free text."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from triage.errors import TriageError
from triage.io.input_file import InputFile
from triage.text import counted
from triage.traces.batches import Batches, batched, schema
from triage.traces.reading import NO_COLUMN, Reading

PARTS = ("trace", "event", "object", "thread", "time")
_SYNOPTICS = {"event": ("TYPE", "ETYPE"), "time": ("TIME", "FTIME", "DTIME")}
_SHOWN_MISSES = 3
_REFERENCE = re.compile(r"\\k<(\w+)>")
# An escape or a character class, which stay as they are, or the start of a group as Java names it.
_JAVA = re.compile(r"\\k<(\w+)>|\\.|\[\^?\]?(?:\\.|[^]])*\]|\(\?<(\w+)(?:=>([^)]*)\)|\*?>(\))?)")


@dataclass(frozen=True)
class _Pattern:
    regex: re.Pattern[str]
    groups: dict[str, str]
    """The group that gives each part."""
    constants: dict[str, str]
    names_events: bool

    def found(self, match: re.Match[str]) -> dict[str, str]:
        values = {part: value for part, group in self.groups.items() if (value := match[group])}
        for part, constant in self.constants.items():
            values[part] = _REFERENCE.sub(lambda group: match.groupdict().get(group[1]) or "", constant)
        return values


def regex(text: str, option: str, typed: str = "") -> re.Pattern[str]:
    try:
        return re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise TriageError(f"{option} '{typed or text}' is not a regular expression: {error}") from None


def _compiled(text: str, reading: Reading) -> _Pattern:
    constants = {}

    def respell(found: re.Match[str]) -> str:
        reference, name, constant, empty = found.groups()
        if constant is not None:
            constants["event" if name == "TYPE" else name] = constant
            return ""
        if name:
            # To Synoptic, an empty group is a word with any space around it.
            return rf"\s*(?P<{name}>\S+)\s*" if empty else f"(?P<{name}>"
        return f"(?P={reference})" if reference else found[0]

    compiled = regex(_JAVA.sub(respell, text), "--pattern", text)
    groups = {}
    for part in PARTS:
        spellings = [getattr(reading, f"{part}_column", None), part, *_SYNOPTICS.get(part, ())]
        if spelled := next((name for name in spellings if name in compiled.groupindex), None):
            groups[part] = spelled
    if reading.time_column == NO_COLUMN:
        groups.pop("time", None)
    return _Pattern(compiled, groups, constants, bool({"event", "HIDE"} & {*groups, *constants}))


def _all(reading: Reading) -> list[_Pattern]:
    return [_compiled(text, reading) for text in reading.patterns]


def regexes(reading: Reading) -> list[re.Pattern[str]]:
    """Return every regex that lines are to be searched with."""
    saved = [regex(reading.trace_field, "the saved trace-field")] if reading.trace_field else []
    return [*(pattern.regex for pattern in _all(reading)), *saved]


def group_names(reading: Reading) -> set[str]:
    return {name for pattern in _all(reading) for name in pattern.regex.groupindex}


def parts(reading: Reading) -> list[str]:
    """The parts that the patterns give."""
    given = {part for pattern in _all(reading) for part in [*pattern.groups, *pattern.constants]}
    return [part for part in PARTS if part in given]


def separator(reading: Reading, default: str) -> Callable[[str], object]:
    """Tells whether a trimmed line ends a trace."""
    return regex(reading.separator or default, "--separator").fullmatch


def search(
    texts: Iterable[tuple[int, str]], source: InputFile, reading: Reading, unit: str
) -> Iterator[tuple[int, dict[str, str]]]:
    """For each numbered text that matches, its number and parts, each from the first pattern that has it."""
    patterns, wanted = _all(reading), parts(reading)
    matched, missed, examples = 0, 0, list[str]()
    for number, text in texts:
        values: dict[str, str] = {}
        for pattern in patterns:
            if not (pattern.names_events and "event" in values) and (match := pattern.regex.search(text)):
                values = pattern.found(match) | values
        if values.get("HIDE") == "true":
            continue
        if values and ("event" in values or "event" not in wanted):
            matched += 1
            yield number, values
        elif text.strip():
            missed += 1
            if missed <= _SHOWN_MISSES:
                examples.append(f"{unit} {number}: {source.quoted(text)}")
    if missed and not matched:
        raise source.error(f"no {unit} matches --pattern, not even {examples[0]}")
    if missed:
        source.note(f"{counted(missed, unit)} matched nothing, such as {'; '.join(examples)}")


def search_column(batches: Batches, column: str, source: InputFile, reading: Reading) -> Batches:
    """The rows whose text in that column matches, with the parts found there in place of their own."""
    given = parts(reading)
    replaced = {*given, "number"} if "trace" in given else {*given}
    held = []

    def texts() -> Iterator[str]:
        for batch in batches:
            held.append(batch.drop_columns([name for name in batch.column_names if name in replaced]))
            yield from (text or "" for text in batch[column].to_pylist())

    found = (
        (row - 1, *map(values.get, given))
        for row, values in search(enumerate(texts(), 1), source, reading, "row")
    )
    if tables := list(batched(found, schema(["row", *given], row=pa.int64()))):
        matches, rest = pa.concat_tables(tables), pa.concat_tables(held)
        for name in rest.column_names:
            matches = matches.append_column(name, rest[name].take(matches["row"]))
        if column == "event" and {"trace", "cut"} <= {*rest.column_names}:
            # Rows that only mark an unseen end have no text to match.
            marks = rest.filter(rest["cut"].is_valid()).drop_columns([] if "event" in given else "event")
            matches = pa.concat_tables([matches, marks], promote_options="default")
        yield matches.drop_columns("row").replace_schema_metadata(rest.schema.metadata)
