"""How a raw log's lines are grouped, against the templates that loghub's authors gave its samples."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.harness import SHARED, Row
from triage.io.input_file import InputFile
from triage.traces.read import read_log, settled
from triage.traces.reading import Reading

LOGHUB = SHARED / "formats/loghub"
SAMPLES = {
    name: (f"{name}.log.gz", f"{name}.templates.csv", "template") for name in ("Apache", "Spark", "Zookeeper")
}
SAMPLES["HDFS"] = ("HDFS.log", "HDFS.log_structured.csv", "EventId")
LINE_BY_LINE = Reading(trace_column="none", time_column="none")


def accuracy(found: Sequence[object], true: Sequence[object]) -> float:
    """Loghub's grouping accuracy: the share of lines whose group is exactly the true one."""
    ours, theirs, both = Counter(found), Counter(true), Counter(zip(found, true, strict=True))
    return sum(count for (one, other), count in both.items() if count == ours[one] == theirs[other]) / len(
        true
    )


def names(path: Path, reading: Reading) -> list[str]:
    log, _ = read_log(path, reading)
    return [log.names[code] for code in log.event]


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    for name, (log, labels, column) in SAMPLES.items() if LOGHUB.is_dir() else ():
        with (LOGHUB / labels).open(encoding="utf-8") as file:
            true = [row[column] for row in csv.DictReader(file)]
        lines = list(InputFile(LOGHUB / log).lines())
        ours = accuracy(names(LOGHUB / log, LINE_BY_LINE), true)
        yield Row(f"{name}: lines in their true group", ours, "")
        (scratch / "half.log").write_text("\n".join(lines[: len(lines) // 2]), encoding="utf-8")
        later = names(LOGHUB / log, settled(scratch / "half.log", LINE_BY_LINE))
        yield Row(f"{name}: the same, by the templates of the first half", accuracy(later, true), "")
