"""One module a format, each with `recognises(source, reading)` and `read(source, reading)`."""

from triage.traces.formats import plain, table
from triage.traces.reading import Reading
from triage.traces.source import Source

READERS = {"table": table.read, "plain": plain.read}


def detect(source: Source, reading: Reading) -> str:
    return reading.format or ("table" if table.recognises(source, reading) else "plain")
