"""A list's input as its session keeps it, so that an export has every row and field."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage.lists import ris, sheet
from triage.lists.table import Table


def with_records(table: Table, records: Sequence[ris.Record]) -> Table:
    return replace(table, source="references", original=json.dumps(records).encode())


def records(table: Table) -> list[ris.Record]:
    if table.source == "ris":  # A session of format 1 holds the file's text.
        return ris.records(table.original.decode().split("\n"))
    return [[(tag, value) for tag, value in record] for record in json.loads(table.original)]


def with_sheet(table: Table, whole: pa.Table) -> Table:
    """Cells that the table has as a title or a text are not kept twice, but are null."""
    columns = {name: whole[name] for name in whole.column_names}
    for name, shown in _shown(table, whole.column_names).items():
        same = pc.equal(whole[name], pa.array([shown[row] for row in rows(table)], pa.string()))
        # Through `take`, since `if_else` would keep the text behind each null.
        columns[name] = whole[name].take(pc.if_else(same, None, np.arange(len(whole))))
    frame, sink = pa.table(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, frame.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(frame)
    return replace(table, original=bytes(sink.getvalue()))


def frame(table: Table) -> pa.Table:
    """Every row and column of the input, to be taken through `filled`."""
    if table.source == "csv":
        return pa.ipc.open_stream(table.original).read_all().combine_chunks()
    return sheet.of_records(records(table))


def filled(table: Table, part: pa.Table, shown_as: Sequence[int]) -> dict[str, pa.Array]:
    """Some rows of `frame`, which are the table's rows `shown_as`, with their titles and texts put back."""
    columns = {name: part[name].combine_chunks().cast(pa.string()) for name in part.column_names}
    for name, shown in _shown(table, part.column_names).items():
        columns[name] = pc.coalesce(columns[name], pa.array([shown[row] for row in shown_as], pa.string()))
    return columns


def rows(table: Table) -> Sequence[int]:
    """For each row of the input, the table's row."""
    return table.listed_as or range(len(table))


def _shown(table: Table, names: Sequence[str]) -> dict[str, Sequence[str]]:
    by_name = dict.fromkeys(sheet.ROLES["title"], table.titles) | dict.fromkeys(
        sheet.ROLES["text"], table.texts
    )
    return {name: by_name[name] for name in names if name in by_name}
