"""An application's own log: a line is an event, named by the template of its message."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from triage.errors import TriageError
from triage.io.delimited import find_header, key
from triage.io.input_file import InputFile, as_shown
from triage.traces import columns, json_logs, levels, patterns, shapes, templates, trace_ids
from triage.traces.batches import Batches, typed
from triage.traces.coding import Coded
from triage.traces.formats import table
from triage.traces.messages import STAMP, message
from triage.traces.reading import NO_COLUMN, Reading

_BLOCK = 1 << 20
# How much of the files templates are mined from, and how much a trace id is looked for in.
_BLOCKS = 16
_LINES = 3000
_TIMED = 1000
# .NET's console logger puts each message on the line below its header.
_FOLDED = re.compile(rb"\b((?:trce|dbug|info|warn|fail|crit): \S+\[\d+\])\n {6}")
_ESCAPED = re.compile(r"(?i)\\u(?!00[0-7]|d[89a-f])([0-9a-f]{4})")
_message = lru_cache(1 << 16)(message)


def recognises(source: InputFile, reading: Reading) -> bool:
    if reading.event_column or "event" in patterns.parts(reading) or table.has_table_suffix(source.path):
        return False
    if not re.search(r"[ \t:|]", source.head):
        return False
    if source.head.startswith("{") and json_logs.is_log(source.head):
        return True
    headed = _which_have_headers(source, reading)
    if re.search(_stamp(reading), source.head[:5000]):
        return _has_headers(headed) and not _is_table(source, reading)
    # Texada's events can have names such as "ERROR disk".
    texadas = re.search(r"^--+\s*$", source.head, re.MULTILINE)
    return 2 * sum(headed) > len(headed) and not texadas and not _is_table(source, reading)


def _is_table(source: InputFile, reading: Reading) -> bool:
    """Whether the text has a table's header, which unlike its rows cannot start with a time."""
    if not (header := find_header(source, columns.expected(reading))):
        return False
    line = as_shown(source.first_lines(header.lines)[-1])
    tabular = header.known > 1 or (header.lines == 1 and table.recognises(source, Reading()))
    return tabular and not _event_name(line, reading.time_format, headers=True)


def _which_have_headers(source: InputFile, reading: Reading) -> list[bool]:
    """Whether each of the first lines has a header. Indented ones, as in a stack trace, do not count."""
    lines = islice((line for line in source.first_lines(1000) if line[:1].strip()), 100)
    return [bool(_event_name(as_shown(line), reading.time_format, True)) for line in lines]


def _has_headers(headed: list[bool]) -> bool:
    """Whether a third of the lines have a header. That is enough, as a message can run over several."""
    return 3 * sum(headed) > len(headed)


def _stamp(reading: Reading) -> str:
    return _regex_of(reading.time_format) if reading.time_format else STAMP


def _regex_of(time_format: str) -> str:
    words = {**dict.fromkeys("aAbBpZ", "[A-Za-z]+"), "z": r"(?:Z|[+-][\d:]+)", "%": "%"}
    return re.sub(
        "%(.)", lambda code: words.get(code[1], r"\d+"), re.escape(time_format).replace("\\ ", " +")
    )


def _event_name(line: str, time_format: str | None, headers: bool) -> str:
    """The message, or "" for a line that only continues one."""
    text, headed = _message(re.sub(_regex_of(time_format), "0:0:0", line, count=1) if time_format else line)
    return text if headed or not headers else ""


def _blocks(source: InputFile, reading: Reading) -> Iterator[tuple[shapes.Lines, Coded]]:
    """Yield blocks of lines, each with their messages."""
    headers = _has_headers(_which_have_headers(source, reading))
    known = shapes.Shapes([regex for regex in levels.IN_DIGITS if re.search(regex, source.head[:20_000])])
    blocks = source.blocks(_BLOCK)
    for block in _unfolded(blocks) if _FOLDED.search(source.head[:5000].encode()) else blocks:
        shown = as_shown(block.decode())
        if shown.startswith("{"):  # JSON escapes other alphabets with digits, which would pass for values.
            shown = _ESCAPED.sub(lambda found: chr(int(found[1], 16)), shown)
        lines = known.of(shown.encode())
        yield lines, lines.alike.renamed(lambda line: _event_name(line, reading.time_format, headers))


def _unfolded(blocks: Iterator[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        whole, _, rest = _FOLDED.sub(rb"\1 ", rest + block).removesuffix(b"\n").rpartition(b"\n")
        rest += b"\n"  # Its message may be in the next block.
        yield whole
    yield rest


def settled(sources: Sequence[InputFile], reading: Reading) -> Reading:
    """Fill in the templates and the trace id that the start of these files shows, if there are none."""
    if not reading.templates:
        blocks = (islice(_blocks(source, reading), math.ceil(_BLOCKS / len(sources))) for source in sources)
        messages = (text for _, found in chain.from_iterable(blocks) for text in found.values)
        reading = replace(reading, templates=templates.mined(messages))
    if reading.trace_field is not None:
        return reading
    name = reading.trace_column
    if name == NO_COLUMN or "trace" in patterns.parts(reading) or (reading.separator and not name):
        return replace(reading, trace_field="")
    fit = (each for each in fields(sources, reading) if (key(each.name) == key(name) if name else each.sure))
    return replace(
        reading, trace_field=next((each.regex for each in fit), trace_ids.keyed(name) if name else "")
    )


def fields(sources: Sequence[InputFile], reading: Reading) -> list[trace_ids.Field]:
    """The fields of the lines that could be the trace id, the likeliest first."""
    known, lines, events = templates.Templates(reading.templates), list[str](), list[str]()
    for source in sources:
        for block, found in islice(_blocks(source, reading), 1):
            rows = np.flatnonzero(found.codes >= 0)[: _LINES // len(sources)]
            named = found.renamed(lambda text: known.of(text) or text)
            lines += block.text.take(rows).to_pylist()
            events += [named.values[code] for code in named.codes[rows].tolist()]
    return trace_ids.fields(lines, events)


def read(source: InputFile, reading: Reading) -> Batches:
    return table.completed(_batches(source, settled([source], reading)), source, reading)


def _batches(source: InputFile, reading: Reading) -> Batches:
    known, separates = templates.Templates(reading.templates), patterns.separator(reading, "--")
    template, time_regex = lru_cache(1 << 16)(known.of), _time_regex(source, reading)
    regexes = {"trace": reading.trace_field} if reading.trace_field else {}
    if reading.object_column and "object" not in patterns.parts(reading):
        regexes["object"] = trace_ids.keyed(reading.object_column)
    compiled = {part: patterns.regex(regex, "the saved trace-field") for part, regex in regexes.items()}
    span = lru_cache(1 << 17)(partial(_span, re.compile(time_regex or "")))
    ended, continued, unfound = 0, 0, {*regexes}
    for block, found in _blocks(source, reading):
        lines, examples, rows = block.text, block.alike, found.codes >= 0
        if reading.separator:  # It can be a line like any other, such as that of a restart.
            ends = np.array([bool(separates(line.strip())) for line in lines.to_pylist()])
        else:
            ends = ~rows & (examples.mapped(lambda line: line.strip() == "--", np.int8) > 0)
        continued += int((~rows & ~ends & (examples.mapped(lambda line: len(line.strip())) > 0)).sum())
        rows &= ~ends
        cells = {part: shapes.extracted(lines, regex) for part, regex in compiled.items()}
        unfound -= {part for part, column in cells.items() if column.null_count < len(column)}
        if time_regex:
            cells["time"] = shapes.sliced(block, span)
        number = ended + ends.cumsum(dtype=np.int32)
        ended = int(number[-1])
        event = found.renamed(lambda text: template(text) or text)
        cells |= {"message": lines} if reading.patterns else {}
        cells |= {} if "trace" in cells else {"number": pa.array(number)}
        batch = typed(pa.table(cells)).append_column("event", event.as_arrow())
        yield batch if rows.all() else batch.filter(pa.array(rows))
    for part in unfound:
        raise source.error(f"no line has the {part} id {regexes[part]}; name its key with --{part}-column")
    source.left_out(continued, "line", "without a time or a level, as in a stack trace")
    note = "A raw log: its events are message templates."
    if not (reading.trace_column or reading.patterns or ended):
        found_id = "Its trace id was guessed" if reading.trace_field else "No trace id was found"
        note += f" {found_id}; --trace-column or --pattern names one."
    source.notes.append(note)


def _span(regex: re.Pattern[str], line: str) -> tuple[int, int]:
    """Return where the regex finds its group in a line, counted in bytes."""
    start, end = found.span(1) if (found := regex.search(line)) else (0, 0)
    return len(line[:start].encode()), len(line[:end].encode())


def _time_regex(source: InputFile, reading: Reading) -> str | None:
    """Return the regex for a line's time, or None if the file's order is to be kept.

    A log is written in order, so its times count only where it may have been joined or turned round.
    For the same reason, times that are unusual, or have no date, are no reason to refuse it.
    """
    from triage.traces import times

    if reading.time_column == NO_COLUMN or "time" in patterns.parts(reading):
        return None
    before = (
        r'"(?i:@?(?:ts?|time|timestamp|asctime))": ?"?' if source.head.startswith("{") else r"^.{0,100}?\b"
    )
    regex = f"{before}(?P<time>{_stamp(reading)})"
    if reading.time_format:
        return regex
    lines = [line for line in map(as_shown, source.first_lines(_TIMED)) if _event_name(line, None, True)]
    stamps = pa.array([found and found[1] for found in map(re.compile(regex).search, lines)], pa.string())
    if stamps.null_count >= len(stamps) / 10:
        return None
    try:
        found = times.parse(pa.chunked_array([stamps.drop_null()]), source, reading)
    except TriageError:
        return None
    steps = np.sign(np.diff(next(iter(found.readings.values()))))
    if found.kind == "clock":  # One step back is midnight.
        return regex if steps.sum() < -1 else None
    return regex if reading.trace_field or reading.join or steps.sum() < 0 else None
