"""Parquet, and OCEL 2 in its three forms."""

import gzip
import io
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet
import pytest
from click.testing import CliRunner

from tests.traces.conftest import Read
from triage.cli.next import command as ask
from triage.errors import TriageError

OBJECTS = {"o1": "order", "o2": "order", "i1": "line item", "o3": "order"}
EVENTS = [
    ("e3", "pay", "2024-01-03T09:00:00Z", ["o1", "o2", "o2"]),
    ("e1", "place order", "2024-01-01T09:00:00Z", ["o1", "i1"]),
    ("e2", "place order", "2024-01-02T09:00:00Z", ["o2"]),
    ("e4", "place order", "2024-01-04T09:00:00Z", ["o3"]),
    ("e5", "idle", "2024-01-05T09:00:00Z", []),
]


def parquet(**columns):
    data = io.BytesIO()
    pa.parquet.write_table(pa.table(columns), data, row_group_size=2)
    return data.getvalue()


def test_parquet_with_typed_and_nested_columns(read):
    times = pa.array(
        [datetime(2024, 1, day, tzinfo=UTC) for day in (2, 1, 3)], pa.timestamp("ns", "Asia/Tokyo")
    )
    activity = pa.array(["b", "a", None]).dictionary_encode()
    found = read(parquet(case=[{"id": 7.0}] * 3, activity=activity, timestamp=times, blob=[b"\xff"] * 3))
    assert (found.traces, found.log.trace_names, found.summary.formats) == ([["a", "b"]], ["7"], ["parquet"])
    assert read(parquet(trace=[[1, 2], [2]], event=["a", "b"])).traces == [["a"], ["a", "b"]]


def test_parquets_bytes_and_far_dates(read):
    data = io.BytesIO()
    times = [datetime(year, 12, 31) for year in (9999, 2024, 1)]
    table = pa.table({"case": [b"\0\x01"] * 3, "activity": [b"c", "é".encode(), b"a"], "timestamp": times})
    pa.parquet.write_table(table, data, use_deprecated_int96_timestamps=True)
    assert (read(data.getvalue()).events, read(data.getvalue()).log.trace_names) == (
        ["a", "é", "c"],
        ["0001"],
    )


@pytest.mark.parametrize(
    ("names", "traces"),
    [
        ("part-00000-c0.snappy.parquet part-00001-c0.snappy.parquet", 1),
        ("data_0.parquet data_1.parquet", 1),
        ("day=1/x.parquet day=2/x.parquet", 1),
        ("run1.parquet run2.parquet", 2),
    ],
)
def test_the_parts_of_a_table_are_one_table(tmp_path, names, traces):
    for name, event in zip(names.split(), ["open", "close"], strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(parquet(trace=["t"], event=[event]))
    if traces == 1:
        (tmp_path / "part-00002.parquet").write_bytes(parquet(trace=[], event=[]))
        (tmp_path / "_metadata").write_text("x")
    assert (Read(tmp_path).events, len(Read(tmp_path).traces)) == (["open", "close"], traces)


def test_a_folders_name_is_a_column(tmp_path):
    for case in "a%2Fb", "c":
        (folder := tmp_path / f"case_id={case}" / "day=1").mkdir(parents=True)
        (folder / "x.parquet").write_bytes(parquet(activity=["open", "close"]))
    assert Read(tmp_path).log.trace_names == ["a/b", "c"]


def test_parquet_that_is_gzipped(read):
    assert read(gzip.compress(parquet(trace=[1], event=["a"]))).events == ["a"]


def test_parquet_that_is_cut_off(read):
    with pytest.raises(TriageError, match="cannot be read as Parquet"):
        read(parquet(trace=[1], event=["a"])[:-20])


def as_json(path):
    events = [
        {
            "id": id,
            "type": kind,
            "time": time,
            "relationships": [{"objectId": o, "qualifier": ""} for o in on],
        }
        for id, kind, time, on in EVENTS
    ]
    objects = [{"id": id, "type": kind} for id, kind in OBJECTS.items()]
    return json.dumps(
        {"$schema": "", "objectTypes": [], "eventTypes": [], "objects": objects, "events": events}
    )


def as_xml(path):
    def links(names):
        return (
            "<objects>"
            + "".join(f'<relationship object-id="{o}" qualifier=""/>' for o in names)
            + "</objects>"
        )

    objects = "".join(
        f'<object id="{id}" type="{kind}">{links(["o3"])}</object>' for id, kind in OBJECTS.items()
    )
    events = "".join(
        f'<event id="{id}" type="{kind}" time="{at}">{links(on)}</event>' for id, kind, at, on in EVENTS
    )
    return f"<log><!-- ours --><object-types/><objects>{objects}</objects><events>{events}</events></log>"


def as_sqlite(path):
    tables = {
        "event_map_type(ocel_type, ocel_type_map)": {(e[1], e[1].replace(" ", "")) for e in EVENTS},
        "event(ocel_id, ocel_type)": [event[:2] for event in EVENTS],
        "object(ocel_id, ocel_type)": OBJECTS.items(),
        "event_object(ocel_event_id, ocel_object_id)": [(e[0], name) for e in EVENTS for name in e[3]],
    }
    for id, kind, time, _ in EVENTS:
        tables.setdefault(f"event_{kind.replace(' ', '')}(ocel_id, ocel_time)", []).append((id, time))
    with closing(sqlite3.connect(path)) as database, database:
        for table, rows in tables.items():
            database.execute(f"CREATE TABLE {table}")
            database.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows)
    return path.read_bytes()


@pytest.mark.parametrize("form", [as_json, as_xml, as_sqlite])
def test_ocels_objects_are_ours(read, form, tmp_path):
    data = form(tmp_path / "made")
    found = read(data)
    assert found.traces == [["place order"] * 3 + ["pay"] * 2, ["place order"]]
    assert found.column("object") == [0, 2, 1, 0, 1, 3]
    assert [found.log.lineages[code] for code in found.log.lineage[:2]] == ["order", "line_item"]
    assert "left out 1 event" in found.notes
    assert read(data, trace_column="order").traces == [["place order", "pay"]] * 2 + [["place order"]]
    with pytest.raises(TriageError, match="type 'box', only line item, order"):
        read(data, trace_column="box")


@pytest.mark.parametrize("form", [as_json, as_xml, as_sqlite])
def test_ocel_is_known_however_far_in_its_signs_are(read, form, tmp_path):
    filler = "x" * 300_000
    if form is as_sqlite:
        with closing(sqlite3.connect(tmp_path / "made")) as database, database:
            database.execute(f"CREATE TABLE first (text DEFAULT '{filler}')")
    data = form(tmp_path / "made")
    if form is as_json:
        data = json.dumps({"about": {"note": filler}} | json.loads(data)).encode()
    elif form is as_xml:
        data = data.replace("ours", f"a > b {filler[:20_000]}").encode()
    assert len(read(data).events) == len(read(gzip.compress(data)).events) == 6


def test_ocels_sqlite_is_not_taken_for_a_session(tmp_path):
    as_sqlite(log := tmp_path / "log.sqlite")
    done = CliRunner().invoke(ask, [str(log), "--session", str(tmp_path / "s.triage")])
    assert done.exit_code == 0 and (tmp_path / "s.triage").exists()
