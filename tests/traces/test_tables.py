import gzip
import random

import pytest

from triage.errors import TriageError
from triage.io import input_file as source
from triage.io.delimited import read_table
from triage.traces.log import NONE, Result, Unseen

CLEAN = "trace,event\n007,öffnen\n7,NA\n007,null\n"
SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "Excel's UTF-8": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "unusual separator": "sep=^\n" + CLEAN.replace(",", "^"),
    "title": "Export, of today, by us\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,\n\n  \n"),
    "spaces": 'Trace , EVENT\n007, "öffnen"\n 7 ,NA \n007,null',
    "extra separators": "trace,event\n007,öffnen,\n7,NA,,\n007,null\n",
    "repeated header": CLEAN.replace("7,NA", "trace,event\n7,NA"),
    "decomposed accent": CLEAN.replace("ö", "o\u0308"),
    "pm4py": CLEAN.replace("trace,event", "case:concept:name,concept:name"),
    "Disco": CLEAN.replace("trace,event", "Case ID,Activity"),
    "Celonis": CLEAN.replace("trace,event", "_CASE_KEY,ACTIVITY_EN"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, way):
    found = read(SAVED[way])
    assert found.traces == [["öffnen", "null"], ["NA"]]
    assert found.log.trace_names == ["007", "7"]


def test_a_code_page_must_be_named(read):
    with pytest.raises(TriageError, match="--encoding cp1252"):
        read(CLEAN.encode("cp1252"))
    assert read(CLEAN.encode("cp1252"), encoding="cp1252").events[0] == "öffnen"


def test_optional_columns(read):
    found = read(
        "trace,event,object,thread,depth,site,result,cut\n"
        "a,make,,1,0,x.py:1 f,@9,\nb,use,9,1,0,,throw,trace-end\na,use,9,2,1,x.py:2,true,\n"
        "a,use,9,2,1,x.py:2,,object-start\n"
    )
    assert found.column("object") == [NONE, 0, 0, 0]
    assert found.column("returned") == [0, NONE, NONE, NONE]
    assert found.column("result") == [Result.OBJECT, Result.TRUE, Result.UNKNOWN, Result.THROW]
    assert found.column("unseen") == [0, Unseen.START, Unseen.START, Unseen.END]
    assert found.column("depth") == [0, 1, 1, 0]
    assert found.log.sites[found.log.site[0]] == "x.py:1 f"


def test_another_tools_result_and_depth_are_not_ours(read):
    log = read("Case ID,Activity,Depth,Result\n1,drill,3.5 m,throw\n").log
    assert log.depth is None and log.result is None


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("9", "10"),
        ("9,5", "10,25"),
        ("2024-01-31T12:00:00+02:00", "2024-01-31T11:00:00Z"),
        ("2024-01-31", "2024-01-31 00:00:01"),
        ("2024/01/31 09:00:00.09", "2024/01/31 09:00:00.1"),
        ("31.01.2024 9:00", "1.2.2024 8:00"),
        ("1/31/24 12:30 AM", "1/31/24 1:00 AM"),
        ("1/31/24 11:30 AM", "1/31/24 12:10 PM"),
        ("31-Dec-23", "1-Jan-24"),
        ("31/Jan/2024:23:00:00 +0100", "31/Jan/2024:22:30:00 +0000"),
        ("Sun Oct 27 02:30:00 CEST 2024", "Sun Oct 27 02:10:00 CET 2024"),
        ("01/02/2024", "01/03/2024"),
        ("45321.75", "45322"),
        ("31012024", "01022024"),
        ("31-01-2024:09.05", "31-01-2024:11.02"),
        ("31-JAN-24 09.05.00.000000 AM", "31-JAN-24 01.02.00.000000 PM"),
        ("31/01/2024 9:00 a. m.", "31/01/2024 1:00 p. m."),
        ("2024-01-31 AM 9:00", "2024-01-31 PM 1:00"),
        ("2024-01-31 12:00 JST", "2024-01-31 11:00 UTC"),
        ("2024-01-31 09:00 Asia/Tokyo", "2024-01-31 11:00 Asia/Tokyo"),
        (
            "Wed Jan 31 2024 12:00:00 GMT+0200 (Eastern European)",
            "Wed Jan 31 2024 11:00:00 GMT+0000 (Greenwich)",
        ),
        ("Dec 31 23:59:00", "Jan  1 00:01:00"),
        ("Jun 30 23:59:00", "Jul  1 00:01:00"),
    ],
)
def test_rows_are_sorted_by_time(read, early, late):
    found = read(f"case;activity;timestamp\n1;late;{late}\n1;early;{early}\n")
    assert found.events == ["early", "late"]
    assert "changed the order in 1 trace" in found.notes


def test_unknown_words_that_could_decide_the_order_are_refused(read):
    with pytest.raises(TriageError, match=r"cannot read the time .*Tokyo"):
        read("case,activity,time\n1,b,2024-01-31 11:00 Europe/London\n1,a,2024-01-31 12:00 Asia/Tokyo\n")


@pytest.mark.parametrize(
    "name", ["Timestamp (UTC)", "ACTIVITY_TIMESTAMP", "Event Date Time", "dd-MM-yyyy:HH.mm"]
)
def test_a_time_column_by_another_name(read, name):
    assert read(f"case,activity,case:timestamp,{name}\n1,b,1,9\n1,a,2,8\n").events == ["a", "b"]


def test_an_activity_without_a_start_is_sorted_by_its_end(read):
    text = "Case ID,Activity,Start Timestamp,Complete Timestamp\n1,c,5,6\n1,b,,4\n1,a,1,9\n"
    assert read(text).events == ["a", "b", "c"]
    assert read(text, time_column="Complete Timestamp").events == ["b", "c", "a"]


def test_day_and_month_that_decide_the_order_must_be_named(read):
    text = "case,activity,time\n1,a,01/02/2024\n1,b,02/01/2024\n"
    with pytest.raises(TriageError, match=r"ambiguous.*--dates day-first"):
        read(text)
    assert read(text, dates="day-first").events == ["b", "a"]
    assert read(text, dates="month-first").events == read(text, time_column="none").events == ["a", "b"]


def test_a_clock_needs_its_date(read):
    assert read("case,activity,date,time\n1,b,2024-01-02,00:10\n1,a,2024-01-01,23:50\n").events == ["a", "b"]
    with pytest.raises(TriageError, match="midnight"):
        read("case,activity,time\n1,a,23:50\n1,b,00:10\n")


def test_a_clock_beside_excels_serial_date(read):
    assert read("case,activity,date,time\n1,b,45322,00:10\n1,a,45321,23:50\n").events == ["a", "b"]


def test_a_small_number_beside_a_date_sorts_only_when_named(read):
    text = "case,activity,date,time\n1,b,2024-01-02,3\n1,a,2024-01-01,5\n"
    with pytest.raises(TriageError, match="--time-column"):
        read(text)
    assert read(text, time_column="date").events == ["a", "b"]
    assert read(text, time_column="time").events == ["b", "a"]


def test_ties_follow_the_sorting_column_and_rows_without_a_time_their_neighbour(read):
    assert read("case,activity,time,_SORTING\n1,b,5,10\n1,a,5,9\n").events == ["a", "b"]
    assert read("case,activity,time\n1,b,5\n1,c,\n1,a,4\n").events == ["a", "b", "c"]


def test_grouping_and_sorting_are_stable_across_blocks(read, monkeypatch):
    chunks = source.InputFile.chunks
    monkeypatch.setattr(source.InputFile, "chunks", lambda self, size=0: chunks(self, size or 64))
    draw = random.Random(0)
    names = ["a", "b,\n,b", 'c"', "é"]
    rows = [(draw.randrange(9), draw.choice(names), draw.randrange(20)) for _ in range(300)]
    text = "".join(f'{trace},"{name.replace(chr(34), 2 * chr(34))}",{time}\r\n' for trace, name, time in rows)
    traces = dict.fromkeys(row[0] for row in rows)
    by_time = sorted(rows, key=lambda row: row[2])
    expected = [[name for own, name, _ in by_time if own == trace] for trace in traces]
    assert read("trace,event,time\r\n" + text).traces == expected


def test_named_columns_and_a_message(read):
    text = "who,what,Content\nann,x,opened f1\nbob,y,junk\nann,z,closed f1\n"
    assert read(text, trace_column="WHO", event_column="what").traces == [["x", "z"], ["y"]]
    assert read(text, trace_column="none", event_column="what").traces == [["x", "y", "z"]]
    found = read(text, trace_column="who", patterns=[r"(?P<event>\w+) (?P<object>f\d)"])
    assert found.traces == [["opened", "closed"]]
    assert "1 row matched nothing, such as row 2: 'junk'" in found.notes


def test_any_table_as_text(tmp_path):
    path = tmp_path / "rules.csv"
    path.write_text("Our rules\nKIND;First;Own Name;\n;;;\nresponse; 007 ;NA;\nnever\n")
    assert read_table(path, ["kind", "first"]).to_pylist() == [
        {"kind": "response", "first": "007", "Own Name": "NA"},
        {"kind": "never", "first": "", "Own Name": ""},
    ]
    with pytest.raises(TriageError, match="no column 'then'"):
        read_table(path, ["kind"], required=["then"])
