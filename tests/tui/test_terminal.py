"""The real command, in a real terminal."""

import signal
import sys

import pytest

from triage.review import start

pytest.importorskip("termios")
from benchmarks.terminal import Terminal


@pytest.fixture
def session(project):
    path = project / "calls.triage"
    start.create(path, traces=[project / "calls.csv"], candidates=project / "rules.csv").close()
    return path


def opened(session, **environment):
    screen = Terminal("review", session, "--reviewer", "reviewer", cwd=session.parent, **environment)
    screen.press("", "0 answered.*quit")
    return screen


def test_a_burst_of_keys_is_taken_whole_and_the_editor_opens_at_the_call(session):
    editor = f"{sys.executable} -c \"import sys; print('editing', *sys.argv[1:])\""
    with opened(session, EDITOR=editor) as screen:
        screen.press("e", r"editing \+\d+ \S+client\.py.*quit")
        screen.press("nnunsq", "Saved 2 answers")
        assert screen.process.wait(30) == 0


def test_closing_the_terminal_ends_the_program_and_keeps_the_answers(session):
    with opened(session) as screen:
        screen.press("n", "1 answered")
        screen.close()
        assert screen.process.wait(30) == 128 + signal.SIGHUP
    with start.open(session, reviewer="other") as other:
        assert other.progress().answered == 1


def test_an_editor_that_cannot_run_is_named_and_ctrl_c_quits(session):
    with opened(session, EDITOR="no-such-editor") as screen:
        screen.press("e", "cannot run the editor no-such-editor")
        screen.press("\x03", "Saved 0 answers")
        assert screen.process.wait(30) == 0
