"""Whatever happens to the process, disk or file, no answer is lost and nothing half-made is trusted."""

import json
import os
import platform
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

import triage
from triage.arrays import unpack
from triage.io.files import replacing
from triage.rules.rule import Rule
from triage.session.file import SessionFile
from triage.upkeep.adding import add
from triage.upkeep.merging import merge

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def in_child(work, kill_after=None):
    """The words that `work(tell)` told before it ended or was killed. A fork spares the imports."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            work(lambda word: os.write(writer, f"{word}\n".encode()))
        except BaseException as error:
            os.write(writer, f"FAILED {error!r}\n".encode())
        finally:
            os._exit(0)
    os.close(writer)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    with os.fdopen(reader) as told:
        words = told.read().splitlines()
    os.waitpid(child, 0)
    assert not [word for word in words if word.startswith("FAILED")]
    return words


def summary(path):
    if not path.exists():
        return None
    with triage.open(path) as review:
        return len(review), review.log.traces, review.progress().answered


@posix
def test_a_kill_while_answering_loses_no_answer_that_was_taken(session, tmp_path):
    chance, taken = random.Random(0), 0

    def work(tell):
        with triage.open(path) as review:
            while candidate := review.next():
                review.answer(candidate, "reject")
                tell(candidate.id)

    for number in range(50):
        path = shutil.copy(session, tmp_path / f"{number}.triage")
        # Ever later, until the kills land among the answers on a machine of any speed.
        told = in_child(work, chance.uniform(0, 0.1 if taken else 0.1 + 0.05 * number))
        with triage.open(path) as review:
            assert {review.candidate(id).verdict for id in told} <= {"reject"}
            assert review.progress().answered - len(told) in (0, 1)
        taken += len(told)
    assert taken


@posix
@pytest.mark.parametrize("job", ["create", "add", "merge"])
def test_a_kill_leaves_the_session_as_before_or_as_after(session, calls, tmp_path, write_log, play, job):
    chance, more = random.Random(0), write_log("more.csv", ["Queue"], seed=1)
    with triage.open(shutil.copy(session, tmp_path / "copy.triage"), reviewer="bo") as copy:
        add(copy, [more])
        play(copy, 3)
    with triage.open(session) as review:
        play(review, 2)
    paths = (tmp_path / f"{number}.triage" for number in count())
    work = {
        "create": lambda _: triage.create(path, traces=[calls]),
        "add": lambda _: add(triage.open(path), [more]),
        "merge": lambda _: merge(path, [tmp_path / "copy.triage"]),
    }[job]

    def fresh():
        return next(paths) if job == "create" else shutil.copy(session, next(paths))

    path = fresh()
    before, start = summary(path), time.perf_counter()
    in_child(work)
    seconds, after = time.perf_counter() - start, summary(path)
    assert before != after
    for _ in range(50):
        path = fresh()
        # The writing comes last, so most kills are late.
        in_child(work, seconds * chance.triangular(0, 1.2, 0.9))
        assert summary(path) in (before, after)


def answer(path, rows):
    with triage.open(path) as review:
        for row in rows:
            review.answer(review.candidate(row), "reject", "note" * 200)
    return path


def answered(path):
    with triage.open(path) as review:
        return sorted(review.search(verdict="reject").tolist())


def kill_in_a_commit(path):
    def work(_):
        file = SessionFile.open(path)
        file.run("PRAGMA cache_size = 1")  # So that pages reach the file before the commit ends.
        with file.transaction(writing=True):
            file.run("DELETE FROM ledger")
            file.put({"log": bytes(200_000)})
            os.kill(os.getpid(), signal.SIGKILL)

    in_child(work)
    assert Path(f"{path}-journal").read_bytes()[0]


@posix
@pytest.mark.parametrize(
    ("then", "rows"),
    [("open", [0, 1]), ("older", [0]), ("newer", [0, 1, 2]), ("create", []), ("merge", [0, 1, 2])],
)
def test_a_journal_is_played_only_into_the_file_that_needs_it(session, calls, tmp_path, then, rows):
    older = shutil.copy(answer(session, [0]), tmp_path / "older")
    newer = answer(shutil.copy(answer(session, [1]), tmp_path / "newer"), [2])
    kill_in_a_commit(session)
    if then in ("older", "newer"):
        shutil.copy(tmp_path / then, session)
    elif then != "open":
        session.unlink()
        triage.create(session, traces=[calls]).close() if then == "create" else merge(older, [newer], session)
    assert answered(session) == rows
    assert not Path(f"{session}-journal").exists()


@posix
def test_a_commit_that_wrote_only_some_of_its_pages_is_not_taken_for_whole(session):
    """Each table is sound by itself here, and only the seal tells that one of them is behind."""
    answer(session, [0])

    def work(_):
        file = SessionFile.open(session)
        file.run("PRAGMA cache_size = 1")
        file.run("BEGIN")
        file.run("DELETE FROM ledger")
        file.run("SELECT data FROM part")  # Pushes the changed pages out to the file.
        os.kill(os.getpid(), signal.SIGKILL)

    in_child(work)
    with closing(sqlite3.connect(f"{session.as_uri()}?immutable=1", uri=True)) as torn:
        assert torn.execute("SELECT count(*) FROM ledger").fetchall() == [(0,)]
    assert answered(session) == [0]


@posix
def test_the_journal_of_a_living_process_is_left_alone(session):
    journal, look = Path(f"{session}-journal"), "import sys, triage; triage.open(sys.argv[1]).close()"
    with closing(SessionFile.open(session)) as file, file.transaction(writing=True):
        assert file.run("PRAGMA synchronous") == [(3,)]
        file.put({"extra": b"x"})
        subprocess.run([sys.executable, "-c", look, session], check=True)
        assert journal.exists()


@posix
def test_scratch_files_go_once_their_process_has_died(session, tmp_path):
    def work(_):
        with replacing(tmp_path / "killed.csv"):
            os.kill(os.getpid(), signal.SIGKILL)

    (tmp_path / ".download.part").touch()
    with replacing(tmp_path / "living.csv") as living:
        in_child(work)
        assert len(list(tmp_path.glob(".*.part"))) == 3
        triage.open(session).close()
        assert {path.name for path in tmp_path.glob(".*.part")} == {living.name, ".download.part"}


@posix
def test_a_full_disk_refuses_the_answer_and_keeps_the_earlier_ones(session, play):
    import resource

    def work(tell):
        with triage.open(session) as review:
            play(review, 3)
            asked, limits = review.next(), resource.getrlimit(resource.RLIMIT_FSIZE)
            resource.setrlimit(resource.RLIMIT_FSIZE, (session.stat().st_size, limits[1]))
            with pytest.raises(triage.TriageError, match="disk is full"):
                review.answer(asked, "accept", "long" * 9999)
            tell(review.progress().answered)
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            assert review.next() == asked
            review.answer(asked, "accept")

    assert in_child(work) == ["3"]
    assert summary(session)[2] == 4


@posix
def test_a_full_disk_leaves_no_half_made_session(tmp_path, calls):
    import resource

    def work(tell):
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        with pytest.raises(triage.TriageError, match="disk is full"):
            triage.create(tmp_path / "new.triage", traces=[calls])

    in_child(work)
    assert list(tmp_path.iterdir()) == [calls]


def test_a_read_only_session_can_be_read_and_says_so_before_asking(session, play, monkeypatch):
    with triage.open(session) as review:
        play(review, 3)
    session.chmod(0o444)
    if os.access(session, os.W_OK):  # The superuser: open it as SQLite would for anyone else.
        connect = sqlite3.connect
        monkeypatch.setattr(sqlite3, "connect", lambda to, **how: connect(to.replace("=rw", "=ro"), **how))
    before = session.read_bytes()
    with triage.open(session) as review:
        with pytest.raises(triage.TriageError, match="read-only"):
            review.next()
        with pytest.raises(triage.TriageError, match="read-only"):
            review.answer(review.candidate(0), "accept")
        assert review.outcome().answered == 3
    assert session.read_bytes() == before


def test_a_new_session_never_replaces_a_file(session, calls):
    before = session.read_bytes()
    with pytest.raises(triage.TriageError, match="never replaces"):
        triage.create(session, traces=[calls])
    with pytest.raises(triage.TriageError, match="never replaces"):
        SessionFile.create(session, {}, [])
    assert session.read_bytes() == before


def sql(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(statement)

    return change


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(b""), "not a rule-triage session"),
        (lambda path: path.write_text("trace,event\n"), "not a rule-triage session"),
        (sql("PRAGMA application_id = 7"), "not a rule-triage session"),
        (sql("PRAGMA user_version = 4"), "newer rule-triage"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b'"accept"', b'"reject"')), "damaged"),
        (sql("DELETE FROM ledger WHERE number = 1"), "damaged"),
        (sql("DELETE FROM part WHERE name = 'log'"), "damaged"),
        (sql("CREATE TRIGGER t AFTER INSERT ON ledger BEGIN DELETE FROM ledger; END"), "damaged"),
    ],
)
def test_a_bad_file_gets_a_clear_error_and_stays_untouched(session, play, spoil, cause):
    with triage.open(session) as review:
        play(review, 3)
    spoil(session)
    before = session.read_bytes()
    with pytest.raises(triage.TriageError, match=f"calls.triage: .*{cause}"):
        triage.open(session)
    assert session.read_bytes() == before


def test_a_flipped_byte_is_refused_or_harmless(session, tmp_path, play):
    with triage.open(session) as review:
        play(review, 5)
        expected = review.accepted()
    whole, chance, refused = session.read_bytes(), random.Random(0), 0
    used = [at for at, byte in enumerate(whole) if byte]
    for at in [*range(16, 110), *chance.sample(used, 60), *chance.sample(used[:1500], 150)]:
        spoilt = whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :]
        session.write_bytes(spoilt)
        try:
            with triage.open(session) as review:
                assert review.accepted() == expected
        except triage.TriageError:
            refused += 1
            assert session.read_bytes() == spoilt
    assert refused > 100


def test_a_session_tells_neither_its_paths_nor_its_machine(tmp_path, write_log):
    logs = [write_log("one/calls.csv"), write_log("two/calls.csv", ["Queue"])]
    with triage.create(tmp_path / "calls.triage", traces=logs) as review:
        review.next()
        texts = unpack(review._state.file.part("log"))["texts"].tobytes()
        stored = texts + review.path.read_bytes()
    assert tmp_path.name.encode() not in stored
    assert len(platform.node()) < 6 or platform.node().encode() not in stored


def test_a_session_of_format_version_1_opens_whole(tmp_path, calls):
    fixture = Path(__file__).with_name("version-1.triage")
    with triage.open(shutil.copy(fixture, tmp_path), reviewer="model") as review:
        every = map(review.candidate, range(len(review)))
        facts = {one.id: [one.verdict, one.scope, one.note, one.support, one.held] for one in every}
        assert facts == json.loads(fixture.with_suffix(".json").read_text())
        assert (review.settings.target, review.settings.experts) == (0.9, ("model",))
        assert (len(review.log), review.contents.prior.ranker) == (2891, "flat")
        assert (review.round("recheck").size, review.round("audit").size, len(review.curve())) == (1, 3, 10)
        assert review.undo().action == "dismiss"
        assert review.reasons(review.next())
        review.answer(review.add_rule(Rule("never", "close", "flush")), "accept")
        assert add(review, [calls]).new


def test_a_session_of_format_version_2_opens_whole(tmp_path, calls):
    fixture = Path(__file__).with_name("version-2.triage")
    with triage.open(shutil.copy(fixture, tmp_path), reviewer="model") as review:
        every = map(review.candidate, range(len(review)))
        facts = {one.id: [one.verdict, one.scope, one.note, one.support, one.held] for one in every}
        stored = json.loads(fixture.with_suffix(".json").read_text())
        # These are kept by a call that raised, which a check has always allowed.
        for id in ("response|Store.__init__|Store.get", "response|Store.__init__|Store.put"):
            stored[id][-1] += 1
        stored["precedence|Store.put|Store.close"][-1] += 1
        assert facts == stored
        assert (review.settings.target, review.settings.experts) == (0.9, ("model",))
        assert (review.progress().facts, review.round("audit").size) == (5, 3)
        assert "store.py:17" in " ".join(review.reasons(review.candidate("never|Store.close|Store.get")))
        assert review.candidate("response|Store.begin|=raised|Store.close|class Store").scope == "object"
        assert review.undo().action == "dismiss"
        assert add(review, [calls]).new


def test_the_example_session_is_half_finished(tmp_path):
    with triage.open(shutil.copy(Path(__file__).parents[2] / "sessions/example.triage", tmp_path)) as review:
        assert review.accepted()
        assert review.reasons(review.next())
        assert not review.progress().stop
