"""A program as the reviewer."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from triage.errors import TriageError
from triage.review.loop import Candidate, Review
from triage.review.views import Answer

TIMEOUT = 300.0
TRIES = 2
_MOST_OUTPUT = 1 << 24
_VERDICTS: dict[bytes, Answer] = {b"accept": "accept", b"reject": "reject"}
_FIELDS = ("id", "title", "text", "place")
_RULE_FIELDS = ("id", "title", "kind", "first", "then", "scope", "support", "satisfied", "triggered", "held")


class Reply(NamedTuple):
    candidate: Candidate
    answer: Answer
    cause: str = ""
    """Why it was skipped."""


def answer_with(review: Review, command: str, *, timeout: float = TIMEOUT) -> Iterator[Reply]:
    """Let the command answer until the review says stop, and yield each answer once it is saved.

    It runs once a question, without a shell, and reads the candidate as one JSON object on standard input.
    Unless it prints `accept` or `reject` and succeeds, the candidate is skipped, and later tried once more.
    """
    arguments = parse(command)
    failures: Counter[str] = Counter()
    given_up: set[str] = set()
    while candidate := review.next(without=given_up):
        # Once there is enough, only the votes that teammates wait for are still given.
        if review.progress().enough and not candidate.votes:
            return
        reply = _ask(arguments, candidate, timeout)
        review.answer(candidate, reply.answer)
        if reply.answer == "skip":
            failures[candidate.id] += 1
            if failures[candidate.id] == TRIES:
                given_up.add(candidate.id)
        yield reply


def parse(command: str) -> list[str]:
    """The command's words, once its program is known to exist."""
    try:
        # In a Windows path a backslash is no escape.
        arguments = shlex.split(command.replace("\\", "\\\\") if sys.platform == "win32" else command)
    except ValueError as error:
        raise TriageError(f"the command to answer with cannot be read: {str(error).lower()}") from None
    if not arguments or not (program := shutil.which(arguments[0])):
        raise TriageError(
            f"there is no program {''.join(arguments[:1])!r} to answer with, or it may not be run"
        )
    return [program, *arguments[1:]]


def _ask(arguments: Sequence[str], candidate: Candidate, timeout: float) -> Reply:
    fields = {name: getattr(candidate, name) for name in (_RULE_FIELDS if candidate.rule else _FIELDS)}
    # Files, not pipes: a program may leave its input unread, or leave a child that holds its output open.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
        given.write(json.dumps(fields | {"probability": candidate.probability}).encode() + b"\n")
        given.seek(0)
        if failure := _run(arguments, given, printed, timeout):
            return Reply(candidate, "skip", f"The program {failure}.")
        printed.seek(0)
        output = printed.read(_MOST_OUTPUT).strip()
    if output in _VERDICTS:
        return Reply(candidate, _VERDICTS[output])
    start = output[:60].decode(errors="replace")
    return Reply(candidate, "skip", f"The program printed {start!r}, not accept or reject.")


def _run(arguments: Sequence[str], given: IO[bytes], printed: IO[bytes], timeout: float) -> str:
    """What went wrong, if anything."""
    try:
        process = subprocess.Popen(arguments, stdin=given, stdout=printed, start_new_session=True)
    except OSError as error:
        raise TriageError(f"{arguments[0]}: cannot be run to answer: {error.strerror}") from None
    deadline = time.monotonic() + timeout
    try:
        while process.poll() is None:
            if time.monotonic() > deadline:
                return f"took over {timeout:g} seconds"
            if os.fstat(printed.fileno()).st_size > _MOST_OUTPUT:
                return f"printed over {_MOST_OUTPUT >> 20} MB"
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.02)
    finally:
        if process.poll() is None:
            _kill(process)
    return f"ended with code {process.returncode}" if process.returncode else ""


def _kill(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGKILL)  # its children too
    process.wait()
