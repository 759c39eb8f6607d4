"""Starts the agent in every Python that has this folder on its PYTHONPATH, whatever is installed there."""

import marshal
import os
import sys
from importlib import import_module, machinery
from types import CodeType

HERE = os.path.dirname(os.path.abspath(__file__))
AGENT = "_triage_agent"
TESTED = ("3.11", "3.12", "3.13", "3.14")
"""The agent changes the flags of types written in C, so it runs only where it is known to find them."""


class Unmeasured(machinery.SourceFileLoader):
    """Code that names no real file stays out of the program's coverage report."""

    def get_code(self, fullname: "str | None") -> CodeType:
        # Compiling would be half of the cost of each child process, so a recording does it once.
        folder = os.environ.get("TRIAGE_RECORD", HERE)
        kept = os.path.join(folder, f"{fullname}.{sys.hexversion}.code")
        try:
            code: CodeType = marshal.loads(self.get_data(kept))
        except (OSError, EOFError, ValueError):
            code = _unnamed(super().get_code(self.name))  # type: ignore[arg-type]
            if os.path.exists(os.path.join(folder, "project.json")):
                self.set_data(kept, marshal.dumps(code))
        return code

    # It runs again when pytest loads its hooks, by which time coverage may be measuring.
    get_code.__code__ = get_code.__code__.replace(co_filename="<triage>")


def _unnamed(code: CodeType) -> CodeType:
    constants = (_unnamed(each) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_filename="<triage>", co_consts=tuple(constants))


_unnamed.__code__ = _unnamed(_unnamed.__code__)


def refuse(folder: str, python: str) -> None:
    """Leave the reason in place of a tape, for `recording.check_not_refused`."""
    from contextlib import suppress

    reason = f"{python} cannot be recorded: it takes CPython {TESTED[0]} to {TESTED[-1]}, with ctypes"
    with suppress(OSError), open(os.path.join(folder, "refused"), "w") as file:
        file.write(reason)


class Launch:
    """What this process was started with, before the program changes any of it."""

    def __init__(self) -> None:
        self.folder, self.path = os.environ["TRIAGE_RECORD"], [*sys.path]
        self.test, self.suite = os.environ.get("TRIAGE_TEST", ""), os.environ.get("TRIAGE_SUITE", "")
        first = sys.argv[0]
        given = sys.orig_argv[-len(sys.argv)] if first in ("-m", "-c") else first
        # Its arguments are left out, since they may be secrets.
        self.program = "python" if first in ("", "-", "-c") else os.path.basename(given).removeprefix("-m")
        self.script = os.path.abspath(first) if os.path.isfile(first) else ""
        self.idle_mark = ""
        """For a program that a test runs, the file which says that an earlier run had nothing to record."""
        if self.test and (self.script or first == "-c"):
            identity = f"{self.script} {os.stat(self.script).st_mtime_ns}" if self.script else given
            digest = hash(int.from_bytes(os.fsencode(identity), "big"))  # A text's hash differs in each run.
            self.idle_mark = os.path.join(self.folder, f"{digest}.idle")


def start_when_needed(launch: Launch) -> None:
    """Start once the program runs more than Python's own code, starts a thread or may add an exit handler."""
    library, waiting = os.path.dirname(os.__file__) + os.sep, [True]

    def is_plain(filename: str) -> bool:
        is_standard = filename.startswith(library) and "-packages" not in filename
        return is_standard or filename.startswith("<") or filename == launch.script

    def audit(event: str, arguments: "tuple[object, ...]") -> None:
        if waiting and (
            (event == "exec" and not is_plain(getattr(arguments[0], "co_filename", "")))
            or (event == "import" and arguments[0] == "atexit")
            or event.startswith("_thread.start")
        ):
            waiting.clear()
            # The script's folder may have a namesake of a module that the agent imports.
            path, sys.path = sys.path, launch.path
            try:
                start(launch)
            finally:
                sys.path = path

    sys.addaudithook(audit)


def start(launch: "Launch | None" = None) -> None:
    from importlib import util

    if AGENT in sys.modules:
        return
    launch = launch or Launch()
    version = "{}.{}".format(*sys.version_info)
    if version not in TESTED or sys.implementation.name != "cpython" or not util.find_spec("_ctypes"):
        refuse(launch.folder, f"{sys.implementation.name} {version}")
        return
    # The product's folder under another name, and spelled apart, so that `import triage` is not affected.
    root = os.path.join(os.path.dirname(os.path.dirname(HERE)), os.curdir)
    for folder in (root, os.path.join(root, "record"), os.path.join(root, "record", "agent")):
        sys.path_importer_cache[folder] = machinery.FileFinder(folder, (Unmeasured, [".py"]))
    package = machinery.ModuleSpec(AGENT, None)
    package.submodule_search_locations = [root]
    sys.modules[AGENT] = util.module_from_spec(package)
    import_module(AGENT + ".record.agent.runners").start(launch)


if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    # A wrapper may well start an older Python.
    if sys.version_info >= (3, 11) and "TRIAGE_RECORD" in os.environ:
        this = Launch()
        (start_when_needed if os.path.exists(this.idle_mark) else start)(this)
    # Give way to the sitecustomize that this one hides. Python expects an ImportError where there is none.
    del sys.modules[__name__]
    import_module(__name__)
