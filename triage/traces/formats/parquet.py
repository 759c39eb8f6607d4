"""Parquet tables, with the columns of any other table."""

import pyarrow as pa

from triage.io import json_values
from triage.io.input_file import InputFile
from triage.traces import columns
from triage.traces.batches import Batches, typed
from triage.traces.formats.table import completed
from triage.traces.reading import Reading

MAX_ROWS = 1_000_000_000


def recognises(source: InputFile, reading: Reading) -> bool:
    return source.container == "parquet"


def read(source: InputFile, reading: Reading) -> Batches:
    return completed(_batches(source, reading), source, reading)


def _batches(source: InputFile, reading: Reading) -> Batches:
    from pyarrow.parquet import ParquetFile

    try:
        with source.path.open("rb") as stored:
            gzipped = stored.read(4) != source.start[:4]
        with ParquetFile(pa.BufferReader(b"".join(source.raw())) if gzipped else source.path) as file:
            if file.metadata.num_rows > MAX_ROWS:
                raise source.error(f"has over {MAX_ROWS:,} rows; split it into several files")
            names = _flat(file.schema_arrow.empty_table()).column_names
            chosen = {part: names[place] for part, place in columns.choose(names, source, reading).items()}
            for batch in file.iter_batches(columns=[*chosen.values()], use_threads=False):
                table = _flat(pa.table(batch))
                cells = typed(pa.table({part: _text(table[name]) for part, name in chosen.items()}))
                yield columns.with_time_doubt(cells, chosen.get("time"))
    except (pa.ArrowException, OSError) as error:
        raise source.error(f"cannot be read as Parquet ({str(error).strip()[:100]})") from None


def _flat(table: pa.Table) -> pa.Table:
    """Nested fields are named `a.b`, as in JSON."""
    return _flat(table.flatten()) if any(map(pa.types.is_struct, table.schema.types)) else table


def _text(column: pa.ChunkedArray) -> pa.Array:
    kind = column.type
    if pa.types.is_timestamp(kind) and kind.tz:
        column = column.cast(pa.timestamp(kind.unit, "UTC"))
    elif pa.types.is_fixed_size_binary(kind) or isinstance(kind, pa.BaseExtensionType):
        return json_values.texts([cell.hex() if type(cell) is bytes else cell for cell in column.to_pylist()])
    elif pa.types.is_nested(kind) or pa.types.is_floating(kind):
        return json_values.texts([None if cell != cell else cell for cell in column.to_pylist()])
    return column.cast(pa.string()).fill_null("")
