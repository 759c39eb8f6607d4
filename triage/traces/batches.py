"""The one interface of the readers: each yields Arrow tables with a row an event.

The columns are those of a CSV log (`trace`, `event`, and any of `object`, `thread`, `depth`, `site`,
`result`, `cut`, `class`, `owner`, `holder`, `marks`, `way`, `argument`, `condition`),
and `time` where the rows need sorting: numbers, or text for `times` to parse.
`rank` breaks ties in time, and `lifecycle` is the stage of the activity in `event`.
A format without trace ids gives `number`, the trace's place in the file, in place of `trace`.
A row with a `cut` and no event only marks its trace or object.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeAlias

import pyarrow as pa

Batches: TypeAlias = Iterator[pa.Table]

CODED = pa.dictionary(pa.int32(), pa.string())
MAYBE_DURATION = b"maybe duration"
"""A key in a table's metadata: the name of its time column could also be that of a duration."""
CALENDAR = ("year", "month", "date", "day")
"""The columns that can hold the date of a row's time."""
_UNCODED = {"number": pa.int32(), **dict.fromkeys(["time", "end", "rank", "message", *CALENDAR], pa.string())}
_ROWS = 1 << 16


def schema(columns: Iterable[str], **types: pa.DataType) -> pa.Schema:
    return pa.schema({name: (_UNCODED | types).get(name, CODED) for name in columns})


def typed(table: pa.Table) -> pa.Table:
    """Columns of text, coded where `schema` has them so."""
    layout = schema(table.column_names)
    columns = zip(table.columns, layout.types, strict=True)
    return pa.table([each.dictionary_encode() if kind == CODED else each for each, kind in columns], layout)


def cut_rows(cuts: Iterable[tuple[str, str]]) -> pa.Table:
    """Rows that only give a trace its `cut`."""
    rows = [{"trace": trace, "cut": cut} for trace, cut in cuts]
    return pa.Table.from_pylist(rows, schema(["trace", "event", "cut"]))


def unique_name(name: str, uses: Counter[str]) -> str:
    """The name of a new trace, with a number if an earlier one had it."""
    uses[name] += 1
    return name if uses[name] == 1 else f"{name} #{uses[name]}"


def batched(rows: Iterable[Sequence[Any]], layout: pa.Schema) -> Batches:
    """Rows of Python values, so few at a time that they never add up in memory."""
    rows = iter(rows)
    while some := list(islice(rows, _ROWS)):
        yield pa.table([[row[place] for row in some] for place in range(len(layout))], schema=layout)
