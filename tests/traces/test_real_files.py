import csv

import pytest

from triage.errors import TriageError
from triage.traces.read import read_log
from triage.traces.reading import Reading

OPTIONS = {
    "texada/custom-separator.txt": Reading(separator="break"),
    "synoptic/2pc_3nodes_100tx.log": Reading(
        patterns=[r"^(?<sender>),(?<receiver>),(?<TYPE>),(?<txId>)"], trace_column="txId"
    ),
    "synoptic/shopping-cart.txt": Reading(
        patterns=[r'^(?P<trace>\S+) .+ "GET HTTP/1.1 /(?<ETYPE>.+)\.php"$']
    ),
    "loghub/HDFS.log_structured.csv": Reading(patterns=[r"(?P<trace>blk_-?\d+)"], event_column="EventId"),
}
REFUSED = {"texada/dining_philosophers_log.txt": "multi-proposition"}


def test_public_files_give_their_published_counts(shared):
    with (shared / "formats/SOURCES.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["traces"] and row["file"] not in REFUSED]
    read = {}
    for row in rows:
        log, _ = read_log(shared / "formats" / row["file"], OPTIONS.get(row["file"], Reading()))
        read[row["file"]] = log.traces, len(log)
    assert read == {row["file"]: (int(row["traces"]), int(row["events"])) for row in rows}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_not_supported_is_refused_by_name(shared, name):
    with pytest.raises(TriageError, match=REFUSED[name]):
        read_log(shared / "formats" / name)
