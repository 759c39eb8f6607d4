"""Files in, one log out."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from triage.errors import TriageError
from triage.io import bibliography, xml_stream
from triage.io.files import is_source_code
from triage.io.input_file import MAX_LINE, InputFile
from triage.memory import without_collecting
from triage.traces import edit, formats, patterns, span_tree, wrappers
from triage.traces.assemble import assemble
from triage.traces.batches import Batches
from triage.traces.coding import Coded
from triage.traces.inputs import Paths, files, table_of
from triage.traces.log import Log
from triage.traces.reading import Reading
from triage.traces.summary import REPEATED_IDS, Summary, first_and_last

DEFAULTS = Reading()
_SAMPLED_FILES = 50
MAX_NAMES = 200_000
# A file with more than a few names, nearly all of them used once, has nothing to mine.
FEW_NAMES = 150
UNIQUE_SHARE = 0.9


def opened(path: Path, reading: Reading) -> InputFile:
    source = InputFile(path, reading.encoding, reading.sheet, reading.quotes)
    return source if formats.table.has_table_suffix(path) else wrappers.unwrapped(source, reading)


def raw_logs(paths: Paths, reading: Reading) -> list[InputFile]:
    sources = (opened(path, reading) for path in files(paths) if not formats.table.has_table_suffix(path))
    return [each for each in islice(sources, _SAMPLED_FILES) if formats.detect(each, reading) == "raw"]


def settled(paths: Paths, reading: Reading = DEFAULTS) -> Reading:
    """Fill in the templates and the trace id of any raw logs, so that all files share them."""
    if not (logs := raw_logs(paths, reading)):
        return reading
    from triage.traces.formats import raw

    return raw.settled(logs, reading)


def parts(paths: Paths, reading: Reading = DEFAULTS) -> list[list[Path]]:
    """The input as groups of files that share no trace, so that each can be read by itself."""
    found = files(paths)
    if reading.join or len(found) == 1:
        return [found]
    groups: dict[Path | None, list[Path]] = defaultdict(list)
    for path in found:
        groups[None if formats.has_global_ids(opened(path, reading), reading) else table_of(path)].append(
            path
        )
    spans = groups.pop(None, None)
    return [*groups.values(), *([spans] if spans else [])]


def read_log(paths: Paths, reading: Reading = DEFAULTS) -> tuple[Log, Summary]:
    groups = parts(paths, reading)
    reading = settled([path for group in groups for path in group], reading)
    logs, summaries = zip(*(read_part(group, reading) for group in groups), strict=True)
    summary = sum(summaries, Summary())
    require_events(summary)
    if len(logs) > 1 and len({name for log in logs for name in log.trace_names}) < summary.traces:
        summary = Summary(notes=[REPEATED_IDS]) + summary
        logs = tuple(edit.labelled(log, group[0]) for group, log in zip(groups, logs, strict=True))
    return edit.join(logs), summary


def require_events(summary: Summary) -> None:
    if not summary.events:
        raise TriageError(
            "no event is left after --include and --exclude, which match whole names, with * and ?"
        )


def read_part(group: list[Path], reading: Reading = DEFAULTS) -> tuple[Log, Summary]:
    """Read one of `parts`. Its log is empty if the filters leave nothing."""
    sources = [opened(path, reading) for path in group]
    for source in sources:
        if is_source_code(source.path) and not (reading.format or reading.patterns):
            raise source.error(
                "is source code, not a trace. `triage record` makes traces of a Python program, "
                "`triage review --candidates FOLDER` reviews files, and --input-format plain reads it anyway"
            )
        if (
            xml_stream.is_text_but_no_xml(source)
            and not reading.format
            and (kind := bibliography.format_of(source.head))
        ):
            raise source.error(f"is a list of papers ({kind}), not traces; review it with --candidates")
    kinds = [formats.detect(source, reading) for source in sources]
    # Arrow's own allocator would keep what it frees from numpy.
    pool = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        with without_collecting():
            log = assemble(_joined(sources, kinds, reading), sources[0], reading)
    except MemoryError:
        raise sources[0].error("does not fit in memory; split it into several files") from None
    finally:
        pa.set_memory_pool(pool)
    if len(log.names) > MAX_NAMES or len(log.names) > max(FEW_NAMES, UNIQUE_SHARE * len(log)):
        raise _too_many_names(sources[0], log.names, len(log))
    if len(log.names) == len(log) >= 10 and kinds[0] != "raw":
        sources[0].note("no event name repeats; if the names hold ids or times, cut them out with --pattern.")
    notes = [note for source in sources for note in source.notes]
    ids = first_and_last(list(log.trace_names))
    return log, Summary(len(group), log.traces, len(log), list(log.names), sorted({*kinds}), notes, ids)


def _joined(sources: list[InputFile], kinds: list[str], reading: Reading) -> pa.Table:
    if len({*kinds}) > 1:
        raise TriageError(f"--join needs files of one format, and these are {' and '.join(sorted({*kinds}))}")
    # Files without ids or separators continue one trace, as rotated logs do.
    tables = (_with_trace_names(_rows(source, kinds[0], reading), source, sources[0]) for source in sources)
    table = _as_one_table(tables, sources[0])
    table = span_tree.nested(table, sources[0]) if kinds[0] == "spans" else table
    if reading.patterns and kinds[0] not in formats.WITH_MESSAGES:
        # Where there are neither free lines nor a message column, patterns search the event names.
        table = _as_one_table(patterns.search_column(iter([table]), "event", sources[0], reading), sources[0])
    return table


def _rows(source: InputFile, kind: str, reading: Reading) -> pa.Table:
    batches = formats.reader(kind).read(source, reading)
    filtered_later = (
        reading.include or reading.exclude or (reading.patterns and kind not in formats.WITH_MESSAGES)
    )
    filled = [*filter(len, batches if filtered_later else _within_limits(batches, source))]
    return pa.concat_tables(filled, promote_options="default") if filled else pa.table({})


def _within_limits(batches: Batches, source: InputFile) -> Batches:
    """Pass the batches on, and refuse a file of unique names or huge cells before it fills the memory."""
    names, events = set[str](), 0
    for batch in batches:
        events += len(batch)
        _require_short_cells(batch, source)
        names.update(*(chunk.dictionary.to_pylist() for chunk in batch["event"].chunks))
        if len(names) > MAX_NAMES:
            raise _too_many_names(source, sorted(names), events)
        yield batch


def _require_short_cells(batch: pa.Table, source: InputFile) -> None:
    """Refuse a cell over the limit, in the formats that have no lines to measure."""
    for chunk in (chunk for column in batch.columns for chunk in column.chunks):
        cells = getattr(chunk, "dictionary", chunk)
        if (
            cells.type == pa.string()
            and cells.nbytes > MAX_LINE
            and any(len(cell or "") > MAX_LINE for cell in cells.to_pylist())
        ):
            raise source.too_long("a cell")


def _as_one_table(batches: Batches, source: InputFile) -> pa.Table:
    if not (filled := list(filter(len, batches))):
        raise source.error("holds no events" if source.start.strip() else "is empty")
    return pa.concat_tables(filled, promote_options="default")


def _with_trace_names(table: pa.Table, source: InputFile, first: InputFile) -> pa.Table:
    """Give names to the traces that have only a place in their file."""
    if "number" not in table.column_names:
        return table
    number = table["number"].to_numpy()
    codes = np.concatenate([[False], number[1:] != number[:-1]]).cumsum(dtype=np.int32)
    names = (
        [f"{source.path.name}#{code + 1}" for code in range(codes[-1] + 1)]
        if codes[-1]
        else [first.path.name]
    )
    return table.drop_columns("number").append_column("trace", Coded(codes, names).as_arrow())


def _too_many_names(source: InputFile, names: Sequence[str], events: int) -> TriageError:
    example = source.quoted(names[len(names) // 2])
    return source.error(
        f"{events:,} events have {len(names):,} different names, such as {example}, so the names probably "
        "hold ids or times; pick out the part that repeats with --pattern '(?P<event>...)', or another "
        "column with --event-column, or find a text's templates with --input-format raw"
    )
