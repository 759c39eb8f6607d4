"""Applications' own logs, read by their message templates."""

import json

import pytest
from click.testing import CliRunner

import triage
from benchmarks import templates
from triage.cli.inspect import command as inspect
from triage.errors import TriageError

STEPS = ["connection opened", "query sent in <*>", "connection closed"]
LAYOUTS = {
    "Python": "2024-05-01 10:00:{s:02},100 INFO [req-{id}] {text}",
    "Spring": "2024-05-01T10:00:{s:02}.123+02:00  INFO 12 --- [exec-{thread}] [{hex}] : {text}",
    "syslog": "May  1 10:00:{s:02} web{thread} shop[{id}0]: {text}",
    "Apache": "[Wed May 01 10:00:{s:02} 2024] [notice] [session {id}] {text}",
    "logcat": "05-01 10:00:{s:02}.811  1702  239{thread} D Shop: {text} (job #{id})",
    "logfmt": 'ts=2024-05-01T10:00:{s:02}Z level=info msg="{text}" request_id={hex}',
    "glog": "I0501 10:00:{s:02}.123456   1234{thread} server.go:45] {text} {hex}-0000-4000-8000-00000000000a",
    "commas": "2024-05-01 10:00:{s:02},100,INFO,req-{id},{text}",
    "bunyan": '{{"name":"shop","level":30,"req_id":"{hex}","msg":"{text}","time":17145576{s:02}}}',
    "JSON": '{{"name": "shop", "levelname": "INFO", "message": "{text}", "request_id": "{hex}"}}',
    ".NET": "dbug: Shop.Cart[0]\n      {text}, order {id}",
    "no time": "INFO:shop:{text}, order {id}",
}


def lines(layout, requests=4):
    """The requests overlap, and each moves from thread to thread."""
    steps = [(request, step) for step in STEPS for request in range(1, requests + 1)]
    return [
        layout.format(
            s=n // 5, id=id, hex=f"{id * 0x1B2C3D4E:08x}", thread=n % 3, text=step.replace("<*>", f"{n} ms")
        )
        for n, (id, step) in enumerate(steps)
    ]


@pytest.mark.parametrize("name", LAYOUTS)
def test_templates_and_trace_ids_in_the_usual_layouts(read, name):
    found = read("\n".join(lines(LAYOUTS[name])))
    assert (found.summary.formats, len(found.traces), len(found.log.names)) == (["raw"], 4, 3)
    assert all(step in event for trace in found.traces for step, event in zip(STEPS, trace, strict=True))


def test_a_stack_trace_is_no_event_and_a_log_can_be_newest_first(read):
    written = lines(LAYOUTS["Python"])
    stack = ["Traceback (most recent call last):", '  File "a.py", line 3', "KeyError: 7"]
    found = read("\n".join(written[:2] + stack + written[2:]))
    assert found.traces == read("\n".join(reversed(written))).traces == [STEPS] * 4
    assert "left out 3 lines" in found.notes


def log(*messages):
    return "".join(f"2024-05-01 10:00:00 INFO {message}\n" for message in messages)


def test_values_are_blanked_and_what_happened_is_not(read):
    same = {
        "user <*> opened file <*>": ["user bob opened file /a/b", "user alice opened file c.txt"],
        "user <*> closed file <*>": ["user bob closed file /a/b"],
        "moved to <*> today": [f"moved to {letter}ville today" for letter in "abcdefgh"],
        "GET /users/<*>/cart": ['"GET /users/7/cart?x=1 HTTP/1.1" 200 5 "-" "curl"', "GET /users/8/cart"],
    }
    apart = [
        f"the job was {verb}ed" for verb in ("start", "stopp", "kill", "queu", "paus", "resum", "lock", "sav")
    ]
    apart += [
        "cache.get done",
        "cache.put done",
        "job fetch done",
        "job parse done",
        "state=new",
        "state=old",
    ]
    found = read(log(*(text for texts in same.values() for text in texts), *apart), trace_column="none")
    assert found.events == [template for template, texts in same.items() for _ in texts] + apart


def test_a_failure_is_not_its_success(read):
    assert read("INFO payment 1\nERROR payment 2\n").events == ["payment <*>", "ERROR payment <*>"]


def test_files_share_their_templates(read):
    assert read(log("user bob came in"), log("user eve came in")).traces == [["user <*> came in"]] * 2


def test_choosing_the_trace_and_the_object(read):
    text = log("open file=a user=bob req=1", "open file=b user=bob req=2", "close file=a user=bob req=1")
    assert [len(trace) for trace in read(text).traces] == [2, 1]
    found = read(text, trace_column="user", object_column="file")
    assert (found.log.trace_names, found.column("object")) == (["bob"], [0, 1, 0])
    assert read(text, patterns=[r"file=(?P<trace>\w)"]).log.trace_names == ["a", "b"]
    assert read(log("up", "restart", "up"), separator=".* restart").traces == [["up"], ["up"]]
    with pytest.raises(TriageError, match=r"no line has .* --trace-column"):
        read(text, trace_column="session")


def test_a_time_of_any_form_and_a_log_without_a_header(read):
    text = "2|5|24 0900 closed job 1\n1|5|24 2300 opened job 1\n"
    assert read(text, time_format="%d|%m|%y %H%M").events == ["opened job <*>", "closed job <*>"]
    assert read("job 1 began\njob 2 began\n", format="raw", trace_column="none").log.names == [
        "job <*> began"
    ]


def test_inspect_shows_the_templates_and_the_trace_id(tmp_path):
    (path := tmp_path / "app.log").write_text("\n".join(lines(LAYOUTS["Python"])))
    shown = CliRunner().invoke(inspect, [str(path)]).output
    assert "4  query sent in <*>" in shown and "req, such as req-1, on 100% of the lines (in use)" in shown
    assert json.loads(CliRunner().invoke(inspect, [str(path), "--json"]).output)["templates"] == sorted(STEPS)


def test_lines_are_grouped_as_loghubs_authors_grouped_them(shared, tmp_path):
    rows = list(templates.measure(tmp_path, quick=True))
    assert len(rows) == 8 and min(row.value for row in rows) > 0.99


@pytest.mark.parametrize("gap", [" ", ", ", " -> ", " -1 "])
def test_a_trace_a_line(read, gap):
    traces = [["a", "b", "c"], ["b", "a", "c", "c"], ["c", "a", "b"]]
    end = " -1 -2" * ("1" in gap)
    assert read("".join(gap.join(trace) + f"{end}\n" for trace in traces)).traces == traces


def test_names_of_several_words_stay_events(read):
    found = read("user logs in\nuser opens file\nuser logs out\n")
    assert (len(found.events), "--input-format sequences" in found.notes) == (3, True)


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("{\n  traceId: 'a1',\n  name: 'get'\n}\n", "JavaScript's console"),
        ("events:\n  - name: a\n", "YAML"),
        ("PMID- 1\nTI  - A title\n", "list of papers .PubMed"),
        ('{"ocel:global-log": {}, "ocel:events": {}}', "OCEL 1"),
    ],
)
def test_other_formats_are_not_read_as_an_event_a_line(read, text, what):
    with pytest.raises(TriageError, match=what):
        read(text)


def test_a_table_whose_rows_start_with_a_time_is_no_raw_log(read):
    rows = "2024-01-01 10:00:00\t1\topen\n2024-01-01 10:00:01\t1\tclose\n"
    assert read(f"2024-01-01 10:00:00 export\ntimestamp\tcase\tactivity\n{rows}").events == ["open", "close"]
    assert read("Starting\n" + log("a, start, run, action", "b")).events == ["a, start, run, action", "b"]


def test_a_log_with_only_a_clock_can_be_newest_first(read):
    written = [f"10:00:0{second} INFO {step} req=7" for second, step in enumerate(["up", "busy", "down"])]
    assert read("\n".join(reversed(written))).events == read("\n".join(written)).events


def test_a_loggers_name_is_no_event(read):
    text = '{"name": "shop", "level": "error", "message": "lost \\"7\\"\\nat x", "req_id": 1}\n'
    assert read(text).events == ['ERROR lost "<*>"']
    assert read(json.dumps({"level": "info", "msg": "已付款 7"})).events == ["已付款 <*>"]
    assert read(text, event_column="name").events == ["shop"]
    with pytest.raises(TriageError, match="has no event column"):
        read("req_id,name,level,message\n1,shop,INFO,paid\n", suffix=".csv")


def test_a_key_that_is_also_a_word_of_the_message_gives_the_id_after_its_equals_sign(tmp_path):
    steps = ("order taken", "paid", "order closed")
    lines = [f"2025-03-03 08:00:00 INFO {step} order={700 + at}\n" for at in range(30) for step in steps]
    (tmp_path / "app.log").write_text("".join(lines))
    assert list(triage.read_log([tmp_path / "app.log"])[0].trace_names) == [str(700 + at) for at in range(30)]
