"""Install rule-triage into a clean environment outside the checkout, and use it as a newcomer would.

python .ci/try_install.py WHEEL|SDIST|git+file://... [--lowest]

The environment gets the Python that runs this script. --lowest pins each dependency to its declared minimum.
"""

import argparse
import json
import os
import pty
import re
import select
import subprocess
import tempfile
import time
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIBRARY = """
class Door:
    def open(self): pass
    def walk(self): pass
    def close(self): pass
"""
CLIENT = """
from house import Door
for _ in range(5):
    door = Door()
    door.open()
    door.walk()
    door.close()
"""


def lowest() -> list[str]:
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return [re.sub(r">=([\d.]+).*", r"==\1", requirement) for requirement in declared]


def run(*command: object, code: int = 0) -> str:
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=600)
    assert done.returncode == code, f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def accept_one(*command: str) -> None:
    """Open the screen in a terminal, accept the first question, and quit."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as screen:
        seen, deadline = b"", time.monotonic() + 60
        for awaited, key in ((b"ccept", b"y"), (b"Accepted", b"q"), (b"Saved", b"")):
            while awaited not in seen:
                if time.monotonic() > deadline:
                    screen.kill()
                    raise AssertionError(f"{command} never showed {awaited!r}: {seen[-2000:]!r}")
                if select.select([ours], [], [], 0.2)[0]:
                    seen += os.read(ours, 1 << 16)
            os.write(ours, key)
    assert screen.returncode == 0


def use() -> None:
    print(run("triage", "--version").strip())
    accept_one("triage", "demo")
    Path("house").mkdir()
    Path("house/__init__.py").write_text(LIBRARY)
    Path("client.py").write_text(CLIENT)
    record = ("triage", "record", "-o", "calls.csv.gz", "--package", "house", "--", "python", "client.py")
    run(*record)
    accept_one("triage", "review", "calls.csv.gz")
    assert json.loads(run("triage", "status", "sessions/calls.triage", "--json"))["accepted"] >= 1
    run("triage", "answer", "sessions/calls.triage", "accept", "response|Door.open|Door.close")
    run("triage", "export", "sessions/calls.triage", "-o", "rules.json")
    Path("rules.toml").write_text('classes = ["house.Key"]  # mine\n')
    run("triage", "export", "sessions/calls.triage", "-o", "rules.toml")
    assert '"house.Door"]  # mine' in Path("rules.toml").read_text()
    Path("app.log").write_text("10:00:00 INFO [req-1] opened\n10:00:01 INFO [req-1] closed\n")
    assert "Trace req-1 (2 events)" in run("triage", "inspect", "app.log")
    run("triage", "report", "sessions/calls.triage", "-o", "report.html")
    run("triage", "check", "rules.json", "calls.csv.gz")
    Path("client.py").write_text(CLIENT + "Door().open()\n")
    run(*record)
    assert "client.py:8" in run("triage", "check", "rules.json", "calls.csv.gz", code=1)
    run("triage", "train", ROOT / "sample_traces", "-o", "own.prior")
    run("triage", "mine", "calls.csv.gz", "--prior", "own.prior")
    run("triage", "mine", "calls.csv.gz", "--ranker", "odds-ratio")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=lambda text: text if "://" in text else Path(text).resolve())
    parser.add_argument("--lowest", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        venv.create(".venv", with_pip=True)
        os.environ.update(PATH=f"{Path('.venv/bin').resolve()}{os.pathsep}{os.environ['PATH']}", TERM="xterm")
        run("pip", "install", options.package, *(lowest() if options.lowest else ()))
        use()
        os.chdir(ROOT)
    print(f"{options.package}: installed and used")


if __name__ == "__main__":
    main()
