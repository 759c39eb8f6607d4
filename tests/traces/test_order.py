"""Rows in the order in which they happened, and only those that are events."""

import pytest

from triage.errors import TriageError

STEPS = ["open", "read", "close"]


def table(*traces, header="case,activity,time", names=STEPS):
    rows = [
        f"c{n},{name},{time}"
        for n, times in enumerate(traces)
        for name, time in zip(names, times, strict=True)
    ]
    return "\n".join([header, *rows])


def upside_down(text):
    header, *rows = text.split("\n")
    return "\n".join([header, *reversed(rows)])


@pytest.mark.parametrize(
    "times",
    [
        ("20171223-22:15:29:98", "20171223-22:15:29:606", "20171223-22:16:0:5"),
        ("2024-01-31 9:5:7", "2024-01-31 9:5:10", "2024-01-31 9:10:0"),
        ("03-17 16:13:38.811", "03-17 16:13:39.002", "03-18 00:00:00.000"),
        ("12-31 23:59:59.811", "01-01 00:00:00.002", "01-01 00:00:00.010"),
        ("2024-03-09_23-00-58", "2024-03-09_23-01-07", "2024-03-09_23-01-09"),
        ("Feb 28 23:59:59", "Feb 29 00:00:00", "Mar  1 00:00:00"),
        ("17.03. 9:00", "17.03. 10:00", "01.04. 8:00"),
        ("Tue 31st Dec 2024 at 9:00", "Wed 1st Jan 2025 at 8:00", "Thu 2nd Jan 2025 at 7:00"),
        ("2024-01-31T10:00:00.000000001Z", "2024-01-31T10:00:00.000000002Z", "2024-01-31T10:00:01Z"),
    ],
)
def test_times_as_logs_write_them(read, times):
    assert read(table([times[1], times[2], times[0]], names=["read", "close", "open"])).events == STEPS


def test_logcats_date_beside_its_clock(read):
    assert read("case,activity,Date,Time\n1,b,03-18,0:13:38.811\n1,a,03-17,16:13:39.002\n").events == [
        "a",
        "b",
    ]


def test_any_other_time_by_its_format(read):
    text = table(["2300h am 31.", "0900h am 30.", "0800h am 31."], names=["close", "open", "read"])
    assert read(text, time_format="%H%Mh am %d.").events == STEPS
    with pytest.raises(TriageError, match=r"'2300h am 31\.' does not fit --time-format '%H%M'"):
        read(text, time_format="%H%M")
    with pytest.raises(TriageError, match="give its --time-format"):
        read(table(["week 9", "week 5 or so", "later"]))


@pytest.mark.parametrize("form", ["2024-05-01 10:00:0{}", "171455760{}", "10:00:0{}"])
def test_ties_in_a_file_that_is_newest_first(read, form):
    text = table(*([form.format(second) for second in trace] for trace in ("111", "223", "344")))
    assert read(upside_down(text)).traces == read(text).traces == [STEPS] * 3


def test_a_file_whose_direction_only_the_traces_show(read):
    text = upside_down(table("111", "222", "333"))
    with pytest.raises(TriageError, match="--rows newest-first"):
        read(text)
    assert read(text, rows="newest-first").traces == [STEPS] * 3
    assert read(text, rows="oldest-first").traces == [STEPS[::-1]] * 3
    assert read("case,activity\n1,b\n2,c\n1,a\n", rows="newest-first").traces == [["a", "b"], ["c"]]


def test_the_hour_that_autumn_has_twice(read):
    def night(day):
        return table([f"2024-10-{day} 02:{minute}:00" for minute in ("50", "10", "20")])

    assert read(night(27)).events == STEPS
    assert read(night(28)).events == ["read", "close", "open"]


@pytest.mark.parametrize(
    "durations",
    [
        [(0.5, 0.02, 1.25)],
        [(120, 5, 30), (8, 90, 4), (3, 70, 20)],
        [("0:05:00", "0:01:00", "0:20:00")],
    ],
)
def test_durations_are_not_taken_for_times(read, durations):
    with pytest.raises(TriageError, match=r"durations.*--time-column none"):
        read(table(*durations))
    assert read(table(*durations), time_column="time").traces[0][0] == "read"


@pytest.mark.parametrize("unit", [" ms", "s", " days", "h 5m"])
def test_durations_with_a_unit_are_no_dates(read, unit):
    with pytest.raises(TriageError, match="cannot read the time"):
        read(table([f"{number}{unit}" for number in (5, 3, 9)]))


def test_times_that_would_sort_backwards(read):
    assert read(table([1714557600, 1714557601000, 1714557602])).events == STEPS
    with pytest.raises(TriageError, match="AM and PM"):
        read(table([f"2024-01-13 {clock}" for clock in ("11:00", "12:30", "01:00")]))
    year_first = table(["17/06/09", "17/07/01", "18/01/01"])
    with pytest.raises(TriageError, match="--dates year-first"):
        read(year_first)
    assert (
        read(year_first, dates="year-first").events
        == read(table(["30/01/24", "31/01/24", "01/02/24"])).events
        == STEPS
    )


def test_small_numbers_that_are_times(read):
    text = "case,activity,time\n1,b,2.5\n1,a,1.5\n1,c,3\n2,a,4\n2,c,6\n2,b,5\n"
    assert read(text).traces == [["a", "b", "c"]] * 2


@pytest.mark.parametrize(
    "footer",
    ["Total,3,", "Grand Total,3 rows,", "c0 Total,3,", "Gesamtergebnis,3,", "Razem,3,", "c0,Subtotal,"],
)
def test_a_row_of_totals_is_no_event(read, footer):
    found = read(table("123") + f"\n{footer}\n")
    assert found.traces == [STEPS]
    assert "1 row of totals" in found.notes


def test_a_trace_or_an_event_can_be_called_total(read):
    assert read("case,activity\ntotal,open\n1,total\n1,404\nSum,2\n").traces == [["open"], ["total", "404"]]


def test_synoptic_sorts_by_its_time(read):
    assert read("b,2,t\na,1,t\n", patterns=["^(?<TYPE>),(?<TIME>),(?<trace>)"]).events == ["a", "b"]


def test_a_row_that_lists_several_ids(read):
    text = "order,activity\n['o1'],place\n['o2'],place\n\"['o1', 'o2']\",pay\n[],idle\n[main],run\n"
    found = read(text, trace_column="order")
    assert found.traces == [["place", "pay"], ["place", "pay"], ["run"]]
    assert found.log.trace_names == ["o1", "o2", "[main]"]
    assert read('{"trace": 1, "event": "a", "object": [7, 8]}').column("object") == [0, 1]


def test_notes_and_errors_can_leave_out_the_logs_own_text(read):
    assert "secret" not in read("a 1\nsecret\n", patterns=[r"(?P<event>a) "], quotes=False).notes
    with pytest.raises(TriageError, match=r"time \(text not shown\)"):
        read(table(["2024-01-01", "secret", ""]), quotes=False)


@pytest.mark.parametrize("name", ["TimeGenerated", "Created On", "logged_at", "asctime", "log_time"])
def test_exports_name_their_times_in_many_ways(read, name):
    text = table([f"2024-05-01 10:00:0{second}" for second in "123"], header=f"case,activity,{name}")
    assert read(upside_down(text)).events == STEPS


def test_a_note_says_when_no_time_was_found(read):
    assert "rows keep their order" in read(table("321", header="case,activity,moment")).notes


@pytest.mark.parametrize("unset", ["0001-01-01T00:00:00Z", "\\N"])
def test_a_time_that_was_never_set(read, unset):
    assert read(table(["2024-01-01T10:00:00Z", unset, "2024-01-01T11:00:00Z"])).events == STEPS


@pytest.mark.parametrize("day", ["1899-12-30", "1900-01-01"])
def test_a_clock_with_a_dummy_day_belongs_to_the_date_beside_it(read, day):
    text = f"case,activity,date,time\n1,a,2024-03-09,{day} 23:00:00\n1,b,2024-03-10,{day} 01:00:00\n"
    assert read(text).events == ["a", "b"]


def test_durations_in_nanoseconds(read):
    with pytest.raises(TriageError, match="perhaps durations"):
        read(table(*([n * 1_000_000 for n in each] for each in [(120, 5, 30), (8, 90, 4), (3, 70, 20)])))


@pytest.mark.parametrize(
    "text",
    [
        "| case | activity |\n|:--|---:|\n| 1 | a |\n| 1 | b |\n",
        "case,activity\n----,--------\n1,a\n1,b\n",
        "case,activity\n1,a\n1,b\nTotal,-\n",
        "case,activity\ncase,activity\n1,a\ncase,activity\ncase,activity\n1,b\n",
        "\ufeffcase,activity\n1,a\n\ufeffcase,activity\n1,b\n",
    ],
)
def test_dashes_and_repeated_headers_are_no_events(read, text):
    assert read(text).traces == [["a", "b"]]


@pytest.mark.parametrize(
    ("header", "later", "earlier"),
    [
        ("Month,Date,Time", "Jul,1,02:04:59", "Jun,30,15:16:01"),
        ("Date,Day,Time", "Jul,1,02:04:59", "Jun,30,15:16:01"),
        ("Year,Month,Day,Time", "2024,2,1,02:04", "2024,1,2,15:16"),
        ("Month,Date,Time", "February,2024-02-01,02:04", "January,2024-01-02,15:16"),
        ("Timestamp", "100:00:00", "23:00:00.5"),
        ("Timestamp", "1 days 01:00:00", "0 days 23:00:00"),
    ],
)
def test_a_time_in_several_columns_or_since_a_start(read, header, later, earlier):
    assert read(f"case,activity,{header}\n1,b,{later}\n1,a,{earlier}\n").events == ["a", "b"]
