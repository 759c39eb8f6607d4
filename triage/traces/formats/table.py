"""Event-log tables, a row an event, as process-mining tools and spreadsheets save them."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from triage.io import delimited
from triage.io.input_file import InputFile
from triage.traces import columns, patterns
from triage.traces.batches import CALENDAR, Batches, schema
from triage.traces.coding import Coded
from triage.traces.reading import Reading

_ITEM = r"""'[^']*'|"[^"]*"|\d+"""
_NO_DAY = r"^(?:1899-12-3[01]|1900-01-01|1970-01-01)[ T]"
"""The days that Access, Excel and pandas put before a clock alone."""
_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM})(?:[\s,]++|(?=\])))*+\]")


def has_table_suffix(path: Path) -> bool:
    return bool({".csv", ".tsv"} & {*map(str.lower, path.suffixes)})


def is_obvious(source: InputFile) -> bool:
    """Whether the first line is a header with a trace and an event."""
    if not has_table_suffix(source.path) or source.container:
        return False
    first = re.match(r'[\w ,;\t|:"]{1,1000}\n', source.head)
    keys = {delimited.key(cell) for cell in re.split(r"[,;\t|]", first[0] if first else "")}
    return all(keys & {*columns.USUAL[part]} for part in ("trace", "event"))


def recognises(source: InputFile, reading: Reading) -> bool:
    if columns.named(reading):
        return True
    if reading.separator or re.search(r"^--\s*$", source.head, re.MULTILINE):
        return False
    header = delimited.find_header(source, columns.expected(reading))
    if header is None:
        return False
    if has_table_suffix(source.path) or (header.known and len(header.names) > 1):
        return True
    # A table under unknown names must get an error, and not be taken for one event a line.
    lines = [
        re.sub(r'\([^()]*\)|"[^"]*"', "", line) for line in source.head.split("\n", 50)[:-1] if line.strip()
    ]
    widths = {line.rstrip(";").count(header.separator) for line in lines}
    return len(lines) > 2 and len(widths) == 1 and 0 not in widths


def read(source: InputFile, reading: Reading) -> Batches:
    if header := delimited.find_header(source, columns.expected(reading)):
        chosen = columns.choose(header.names, source, reading)
        time_name = header.names[chosen["time"]] if "time" in chosen else None
        for batch in completed(delimited.batches(source, header, chosen, schema(chosen)), source, reading):
            yield columns.with_time_doubt(batch, time_name)


def completed(batches: Batches, source: InputFile, reading: Reading) -> Batches:
    """Add what the patterns find in the message, one column of times, and a trace for every row."""
    for batch in patterns.search_column(batches, "message", source, reading) if reading.patterns else batches:
        if {"end", *CALENDAR} & {*batch.column_names}:
            batch = _one_time(batch, guessed=not reading.time_column)
        if "message" in batch.column_names:
            batch = batch.drop_columns("message")
        if {"trace", "number"}.isdisjoint(batch.column_names):
            batch = batch.append_column("number", pa.array(np.zeros(len(batch), np.int32)))
        yield _one_id_a_row(_one_id_a_row(batch, "trace"), "object")


def _one_id_a_row(batch: pa.Table, name: str) -> pa.Table:
    """Make a row of each id in a cell that lists several, as OCEL's tables do with `['o1', 'o2']`."""
    if name not in batch.column_names or not any(map(_has_bracket, batch[name].chunks)):
        return batch
    cells = Coded.of(batch[name])
    by_code = pa.array([*map(_ids, cells.values), [""]], pa.list_(pa.string()))
    lists = by_code.take(cells.codes % len(by_code))
    batch = batch.take(lists.value_parent_indices())
    return batch.set_column(batch.column_names.index(name), name, lists.flatten().dictionary_encode())


def _has_bracket(column: pa.DictionaryArray) -> bool:
    """Whether any value has a `[`. The bytes of all are searched at once."""
    return b"[" in bytes(column.dictionary.buffers()[2] or b"")


def _ids(cell: str) -> list[str]:
    if not _LIST.fullmatch(cell):
        return [cell]
    return [*dict.fromkeys(item.strip("'\"") for item in re.findall(_ITEM, cell))] or [""]


def _one_time(batch: pa.Table, guessed: bool) -> pa.Table:
    """Make one column of times: the end where there is no start, and a clock with its row's date."""
    import pyarrow.compute as pc

    time = batch["time"]
    if "end" in batch.column_names:
        time = pc.if_else(pc.equal(time, ""), batch["end"], time)
    if pieces := [batch[name] for name in CALENDAR if name in batch.column_names]:
        date = pc.binary_join_element_wise(*pieces, " ") if pieces[1:] else pieces[0]
        if pieces[1:] and "date" in batch.column_names:  # Beside a whole date, a month only repeats it.
            date = pc.if_else(
                pc.match_substring_regex(batch["date"], r"^\s*(\d\d?|\pL+)\s*$"), date, batch["date"]
            )
        if any(re.match(_NO_DAY, cell or "") for cell in time[:50].to_pylist()):
            time = pc.replace_substring_regex(time, _NO_DAY, "")
        # A small number beside a date may be a clock or a duration; sorting by it alone would be a guess.
        small = r"|\d{1,4}([.,]\d+)?$" if guessed else ""
        clock_alone = pc.match_substring_regex(time, rf"^\s*(\d\d?:\d|\d{{6}}${small})")
        time = pc.if_else(clock_alone, pc.binary_join_element_wise(date, time, " "), time)
    others = [name for name in batch.column_names if name not in ("time", "end", *CALENDAR)]
    return batch.select(others).append_column("time", time)
