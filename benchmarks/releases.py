"""The gate on real history: accept rules on one release, and check the next ones with their own tests.

    python -m benchmarks.releases FOLDER [PACKAGE...] [--python PYTHON]

It downloads the releases into FOLDER, and prints every report. The Python needs pytest, pytest-asyncio,
pytest-mock, pytest-rerunfailures, pytest-timeout, virtualenv, zope.interface and PyYAML. A release is checked
against the known violations of the one before, as a project would that runs `triage baseline` at each one.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path


def unpacked(package: str, version: str, folder: Path) -> Path:
    if not (source := folder / f"{package}-{version}").exists():
        download = ["download", "--quiet", "--no-deps", "--no-binary", package, "--dest", folder]
        subprocess.run([sys.executable, "-m", "pip", *download, f"{package}=={version}"], check=True)
        shutil.unpack_archive(f"{source}.tar.gz", folder)
    return source


def triage(source: Path, *arguments: object, codes: tuple[int, ...] = (0,)) -> str:
    command = [sys.executable, "-m", "triage", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(source), str(source / "src")])}
    done = subprocess.run(command, cwd=source, env=environment, capture_output=True, text=True)
    if done.returncode not in codes:
        sys.exit(f"{source.name}: triage {arguments[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def follow(package: str, plan: dict[str, list[str]], folder: Path, python: str) -> None:
    rules, session = folder / f"{package}.toml", folder / f"{package}.triage"
    pytest = [python, "-m", "pytest", "-q", "-o", "addopts=", "--timeout=20", "--tb=no", *plan["tests"]]
    for number, version in enumerate(plan["releases"]):
        source = unpacked(package, version, folder)
        tested = triage(source, "record", "--", *pytest, codes=(0, 1))
        print(f"\n# {package} {version}: {tested.splitlines()[-1]}", flush=True)
        if number:
            print(triage(source, "check", rules, "calls.csv.gz", codes=(0, 1)))
            triage(source, "baseline", rules, "calls.csv.gz")
        else:
            session.unlink(missing_ok=True)
            triage(source, "next", "calls.csv.gz", "--session", session)
            triage(source, "answer", session, "accept", *plan["rules"], "--add")
            triage(source, "export", session, "-o", rules)
            print(f"{rules.read_text().count('[[known]]')} entries of known violations")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("packages", nargs="*")
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    plans = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    options.folder.mkdir(exist_ok=True)
    for package in options.packages or plans:
        follow(package, plans[package], options.folder.resolve(), options.python)


if __name__ == "__main__":
    main()
