import pytest

from triage.traces.read import read_log
from triage.traces.reading import Reading


class Read:
    """A log and its summary, in plain lists."""

    def __init__(self, paths, **options):
        self.log, self.summary = read_log(paths, Reading(**options))
        self.notes = " ".join(self.summary.notes)
        self.events = [self.log.names[code] for code in self.log.event]
        bounds = zip(self.log.starts, self.log.starts[1:], strict=False)
        self.traces = [self.events[start:end] for start, end in bounds]

    def column(self, name):
        return getattr(self.log, name).tolist()


@pytest.fixture
def read(tmp_path):
    """Read files with the given contents."""

    def read(*contents, suffix="", **options):
        paths = [tmp_path / f"log{number}{suffix}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Read(paths, **options)

    return read
