import pytest

from triage.rules.words import parse


@pytest.mark.parametrize(
    "name",
    [
        "hasNextLine",
        "has_next_line",
        "HAS_NEXT_LINE",
        "Reader.HasNextLine()",
        "io::Reader::has_next_line",
        "java.io.Reader#hasNextLine(java.util.Map<K,V>,int[])",
        "hasNextLine:TRUE",
        "has-next-line",
        "Has next line",
    ],
)
def test_every_convention_gives_the_same_words(name):
    assert parse(name).words == ("has", "next", "line")
    assert parse(name).role == "asks"


@pytest.mark.parametrize(
    "name", ["<init>", "A$Pool.<init>(int)", "db.Pool.__init__", "Pool::Pool", "Pool::new", "Pool..ctor"]
)
def test_constructors(name):
    assert parse(name).constructor


@pytest.mark.parametrize(
    "name", ["init_db", "Pool.pool_size", "", "()", "打开", "Lock.lock", "select.select", "time.time"]
)
def test_other_names_are_no_constructors(name):
    assert not parse(name).constructor


def test_a_verb_may_be_two_words():
    assert parse("Job.cleanUp()").role == parse("job.cleanup").role == "closes"
