"""Files in, one log out."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from triage.errors import TriageError
from triage.traces import edit, formats
from triage.traces.assemble import assemble
from triage.traces.batches import CODED
from triage.traces.inputs import Paths, files
from triage.traces.log import Log
from triage.traces.reading import Reading
from triage.traces.source import Source
from triage.traces.summary import REPEATED_IDS, Summary, ends

DEFAULTS = Reading()


def parts(paths: Paths, reading: Reading = DEFAULTS) -> list[list[Path]]:
    """The input as groups of files that share no trace, so that each can be read by itself."""
    found = files(paths)
    if reading.join or len(found) == 1:
        return [found]
    spans = [path for path in found if formats.detect(Source(path, reading.encoding), reading) == "spans"]
    return [[path] for path in found if path not in spans] + ([spans] if spans else [])


def read_log(paths: Paths, reading: Reading = DEFAULTS) -> tuple[Log, Summary]:
    groups = parts(paths, reading)
    logs, summaries = zip(*(read_part(group, reading) for group in groups), strict=True)
    summary = sum(summaries, Summary())
    require_events(summary, reading)
    if len(logs) > 1 and len({name for log in logs for name in log.trace_names}) < summary.traces:
        summary = Summary(notes=[REPEATED_IDS]) + summary
        logs = tuple(edit.labelled(log, group[0]) for group, log in zip(groups, logs, strict=True))
    return edit.join(logs), summary


def require_events(summary: Summary, reading: Reading) -> None:
    if not summary.events:
        raise TriageError(
            "no event is left after --include and --exclude, which match whole names, with * and ?"
        )


def read_part(group: list[Path], reading: Reading = DEFAULTS) -> tuple[Log, Summary]:
    """One of `parts`. Its log is empty if the filters leave nothing."""
    sources = [Source(path, reading.encoding) for path in group]
    kinds = [formats.detect(source, reading) for source in sources]
    tables = [_rows(source, kind, reading) for source, kind in zip(sources, kinds, strict=True)]
    log = assemble(pa.concat_tables(tables, promote_options="default"), sources[0], reading)
    notes = [note for source in sources for note in source.notes]
    ids = ends(list(log.trace_names))
    return log, Summary(len(group), log.traces, len(log), list(log.names), sorted({*kinds}), notes, ids)


def _rows(source: Source, kind: str, reading: Reading) -> pa.Table:
    batches = [batch for batch in formats.READERS[kind](source, reading) if len(batch)]
    if not batches:
        raise source.error("holds no events")
    table = pa.concat_tables(batches)
    if "number" not in table.column_names:
        return table
    number = table["number"].to_numpy()
    codes = np.concatenate([[False], number[1:] != number[:-1]]).cumsum(dtype=np.int32)
    names = [f"{source.path.name}#{code + 1}" for code in range(codes[-1] + 1)]
    return table.drop_columns("number").append_column(
        "trace", pa.DictionaryArray.from_arrays(codes, names).cast(CODED)
    )
