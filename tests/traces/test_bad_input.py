import gzip

import pytest

from triage.errors import TriageError
from triage.io import input_file as source

BAD = [
    ("", "is empty"),
    ("\n \n", "is empty"),
    ("trace,event\n", "holds no events"),
    (bytes(range(256)), "binary"),
    (b"PK\x03\x04rest", "Excel workbook"),
    (gzip.compress(b"trace,event\n1,a\n")[:-9], "gzip file is cut off"),
    ("trace,what\n1,a\n", "no event column among trace, what"),
    ("who;what\n1;a\n1;b\n", "no trace column"),
    ("trace,event,event\n1,a,b\n", "two columns called 'event'"),
    ("trace,event,object\n1,a,1\n1,b", "line 3: is cut off"),
    ('trace,event\n1,a\n1,"b\n1,c\n', "line 3: a quote opens"),
    ("trace,event\n1,a\n1,f(x,y)\n", "line 3: has 3 cells"),
    ("trace,event,depth\n1,a,deep\n", "depth 'deep'"),
    ("trace,event,time\n1,a,2024-01-01\n1,b,soon\n", "time 'soon'"),
    ('{"trace": 1, "event": "a"}\n{"trace": 1, "ev', "line 2: the JSON is cut off"),
    ('{"traceEvents": [{"ph": "X", "ts": 1, "name": "a"}', "cut off"),
    ('starting\n{"trace": 1, "event": "a"}\n', "JSON below other text"),
    ("[" * 100_000, "nested too deeply"),
    ('{"a":' * 100_000, "nested too deeply"),
    ("<log><trace><event>", "XML is cut off"),
    ("<log>" + "<a>" * 1000, "nested too deeply"),
    ('<!DOCTYPE log [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><log>&b;</log>', "XML entities"),
    ('<?xml version="1.0"?><testsuite/>', "root <testsuite>"),
    (
        '<log><trace><event><id key="Step" value="a"/></event></trace></log>',
        "no event has 'concept:name'.*Step",
    ),
    ('<log><event><id key="concept:name" value="a"/></event></log>', "outside any <trace>"),
    ('<?xml version="1.0" encoding="Klingon"?><log/>', "unsupported encoding"),
    ('[{"ph": "b", "ts": 1, "name": "a"}]', "no calls .* only records of the phases b"),
    ("a\nb\n..\nc\n..\n--\n", "multi-proposition"),
    ("decl-version 2.0\n\nA.f():::ENTER\nthis\n", "line 3: the Daikon record"),
    ("".join(f"user {number} left\n" for number in range(300)), "probably hold ids.*--pattern"),
]


@pytest.mark.parametrize(("content", "cause"), BAD, ids=[cause for _, cause in BAD])
def test_bad_input_names_the_file_and_the_cause(read, content, cause):
    with pytest.raises(TriageError, match=f"log0.*{cause}"):
        read(content)


def test_the_defaults_of_a_dtd_are_not_expanded(read):
    event = '<event><string key="concept:name"/></event><event><string key="concept:name" value="a"/></event>'
    text = f'<!DOCTYPE log [<!ATTLIST string value CDATA "huge">]><log><trace>{event}</trace></log>'
    assert read(text).events == ["a"]


def test_a_gzip_bomb(read):
    with pytest.raises(TriageError, match="gzip bomb"):
        read(gzip.compress(b"a\n" * (1 << 22)) * 40)


@pytest.mark.parametrize("start", ["", "trace,event\n1,", '<log><trace a="'])
def test_a_line_without_end(read, start):
    with pytest.raises(TriageError, match="over 16 MB"):
        read(start + "a" * (source.MAX_LINE + 2 * source.CHUNK))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"patterns": ["(?P<event>"]}, "not a regular expression"),
        ({"patterns": ["a"]}, "needs a group"),
        ({"patterns": ["(?P<event>z)"]}, "no line matches"),
        ({"include": ["z"]}, "no event is left"),
        ({"event_column": "z"}, "no column 'z'"),
    ],
)
def test_options_that_do_not_fit(read, options, cause):
    with pytest.raises(TriageError, match=cause):
        read("a\nb\n", **options)


def test_source_code_is_read_as_a_trace_only_on_request(read):
    with pytest.raises(TriageError, match=r"log0\.py: is source code.*triage record"):
        read("import os\nprint(os.name)\n", suffix=".py")
    assert read("BEGIN\nCOMMIT\n", suffix=".sql", format="plain").events == ["BEGIN", "COMMIT"]


@pytest.mark.parametrize("content", ["id,title,text\n1,a,b\n", "kind,first,then\nresponse,a,b\n"])
def test_a_list_given_as_traces_is_pointed_to_its_option(read, content):
    with pytest.raises(TriageError, match=r"no trace column.*--candidates"):
        read(content, suffix=".csv")
