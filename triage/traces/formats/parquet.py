"""Parquet tables, with the columns of any other table."""

import pyarrow as pa

from triage.io import json_values
from triage.io.input_file import InputFile
from triage.traces import columns
from triage.traces.batches import Batches, typed
from triage.traces.formats.table import completed
from triage.traces.inputs import partition
from triage.traces.reading import Reading

MAX_ROWS = 1_000_000_000


def recognises(source: InputFile, reading: Reading) -> bool:
    return source.container == "parquet"


def read(source: InputFile, reading: Reading) -> Batches:
    return completed(_batches(source, reading), source, reading)


def _batches(source: InputFile, reading: Reading) -> Batches:
    from pyarrow.parquet import ParquetFile

    try:
        # The old kind of timestamp would overflow in nanoseconds, at a date such as 9999-12-31.
        stored = pa.BufferReader(b"".join(source.raw())) if source.is_gzipped else source.path
        with ParquetFile(stored, coerce_int96_timestamp_unit="us") as file:
            if file.metadata.num_rows > MAX_ROWS:
                raise source.error(f"has over {MAX_ROWS:,} rows; split it into several files")
            own = _flat(file.schema_arrow.empty_table()).column_names
            in_path = {name: value for name, value in partition(source.path)[1].items() if name not in own}
            names = [*own, *in_path]
            chosen = {part: names[place] for part, place in columns.choose(names, source, reading).items()}
            stored_names = [name for name in chosen.values() if name in own] or own[:1]
            for batch in file.iter_batches(columns=stored_names, use_threads=False):
                table = _flat(pa.table(batch))
                cells = {
                    part: pa.repeat(in_path[name], len(table)) if name in in_path else _text(table[name])
                    for part, name in chosen.items()
                }
                yield columns.with_time_doubt(typed(pa.table(cells)), chosen.get("time"))
    except (pa.ArrowException, OSError) as error:
        raise source.error(f"cannot be read as Parquet ({str(error).strip()[:100]})") from None


def _flat(table: pa.Table) -> pa.Table:
    """Return the table with a column `a.b` for each nested field, as in JSON."""
    return _flat(table.flatten()) if any(map(pa.types.is_struct, table.schema.types)) else table


def _text(column: pa.ChunkedArray) -> pa.Array:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_timestamp(kind) and kind.tz:
        column = column.cast(pa.timestamp(kind.unit, "UTC"))
    elif "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType):
        return json_values.texts(
            [_readable(cell) if type(cell) is bytes else cell for cell in column.to_pylist()]
        )
    elif pa.types.is_nested(kind) or pa.types.is_floating(kind):
        return json_values.texts([None if cell != cell else cell for cell in column.to_pylist()])
    return column.cast(pa.string()).fill_null("")


def _readable(cell: bytes) -> str:
    """Return bytes as the text that they are, or else in hexadecimal, as an id."""
    text = cell.decode(errors="surrogateescape")
    return text if "".join(text.split()).isprintable() else cell.hex()
