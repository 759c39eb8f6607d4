"""The stated limits hold in every format."""

import json

import pytest

from tests.traces.test_containers import parquet
from tests.traces.test_workbooks import workbook
from triage.errors import TriageError
from triage.io import input_file, xml_stream
from triage.io import workbook as workbooks
from triage.traces import read as reading

LIMIT = 20_000
LONG = "x" * 30_000
WIDE = {"trace": "t", "event": "a"} | dict.fromkeys(map(str, range(10_000)), "")
DEEP = "[" * 100_000
SPAN = '{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"1","spanId":"1","name":NAME}]}]}]}'
OCEL = '{"objects":[],"events":[{"id":1,"type":NAME,"relationships":[{"objectId":1}]}]}'
IN_JSON = {
    "JSON Lines": '{"trace": 1, "event": NAME}',
    "spans": SPAN,
    "Chrome": '{"traceEvents": [{"ph": "X", "ts": 1, "dur": 1, "name": NAME}]}',
    "OCEL": OCEL,
    "Docker": '{"log":"a\\n","stream":"stdout"}\n{"log":NAME,"stream":"stdout"}',
}
LONG_CELLS = {
    name: lambda text=text: text.replace("NAME", f'"{LONG}"') for name, text in [*IN_JSON.items()][:-1]
} | {
    "table": lambda: f"trace,event\n1,{LONG}\n",
    "Parquet": lambda: parquet(trace=[LONG], event=["a"]),
    "workbook": lambda: workbook(Log=[["trace", "event"], [1, LONG]]),
}


@pytest.mark.parametrize("form", LONG_CELLS)
def test_a_long_cell(read, form, monkeypatch):
    for module in input_file, workbooks, xml_stream, reading:
        monkeypatch.setattr(module, "MAX_LINE", LIMIT)
    with pytest.raises(TriageError, match="a cell is over"):
        read(LONG_CELLS[form]())


@pytest.mark.parametrize("form", IN_JSON)
def test_deep_nesting(read, form):
    with pytest.raises(TriageError, match="nested too deeply"):
        read(IN_JSON[form].replace("NAME", DEEP + DEEP.replace("[", "]")))


@pytest.mark.parametrize(
    "wide",
    [
        lambda: json.dumps(WIDE),
        lambda: parquet(**{name: [cell] for name, cell in WIDE.items()}),
        lambda: workbook(Log=[[*WIDE], ["t", "a"]]),
    ],
    ids=["JSON", "Parquet", "workbook"],
)
def test_too_many_columns(read, wide):
    with pytest.raises(TriageError, match="over 10,000 columns"):
        read(wide())
