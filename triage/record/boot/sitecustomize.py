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


def refuse(python: str) -> None:
    """Leave the reason in place of a tape, for `recording.check_not_refused`."""
    reason = f"{python} cannot be recorded: it takes CPython {TESTED[0]} to {TESTED[-1]}, with ctypes"
    from contextlib import suppress

    with suppress(OSError), open(os.path.join(os.environ["TRIAGE_RECORD"], "refused"), "w") as file:
        file.write(reason)


def idle_mark() -> str:
    """Return the file which says that this program, started by a test, had nothing to record; or ""."""
    if not os.environ.get("TRIAGE_TEST"):
        return ""
    if sys.argv[0] == "-c":
        name = str(hash(int.from_bytes(os.fsencode(sys.orig_argv[-len(sys.argv)]), "big")))
    elif os.path.isfile(sys.argv[0]):
        script = os.stat(sys.argv[0])
        name = f"{script.st_dev}-{script.st_ino}-{script.st_mtime_ns}"
    else:
        return ""
    return os.path.join(os.environ["TRIAGE_RECORD"], f"{name}.idle")


def start_when_needed() -> None:
    """Spare a test's helper the agent, until it starts a thread or runs more than Python's own code."""
    folder, mark = os.environ["TRIAGE_RECORD"], idle_mark()
    if not os.path.exists(mark):
        start(mark)
        return
    script, library, waiting = os.path.abspath(sys.argv[0]), os.path.dirname(os.__file__) + os.sep, [True]

    def is_plain(filename: str) -> bool:
        is_standard = filename.startswith(library) and "-packages" not in filename
        return is_standard or filename.startswith("<") or filename == script

    def audit(event: str, arguments: "tuple[CodeType, ...]") -> None:
        if not waiting or not event.startswith(("exec", "_thread.start")):
            return
        if event != "exec" or not is_plain(getattr(arguments[0], "co_filename", "")):
            waiting.clear()
            os.environ.setdefault("TRIAGE_RECORD", folder)
            start()

    sys.addaudithook(audit)


def start(mark: str = "") -> None:
    """The agent makes the file `mark` if the program turns out to have nothing to record."""
    if AGENT in sys.modules or "TRIAGE_RECORD" not in os.environ:
        return
    from importlib import util

    version = "{}.{}".format(*sys.version_info)
    if version not in TESTED or sys.implementation.name != "cpython" or not util.find_spec("_ctypes"):
        refuse(f"{sys.implementation.name} {version}")
        return
    # The product's folder under another name, and spelled apart, so that `import triage` is not affected.
    root = os.path.join(os.path.dirname(os.path.dirname(HERE)), os.curdir)
    for folder in (root, os.path.join(root, "record"), os.path.join(root, "record", "agent")):
        sys.path_importer_cache[folder] = machinery.FileFinder(folder, (Unmeasured, [".py"]))
    package = machinery.ModuleSpec(AGENT, None)
    package.submodule_search_locations = [root]
    sys.modules[AGENT] = util.module_from_spec(package)
    import_module(AGENT + ".record.agent.runners").start(os.environ["TRIAGE_RECORD"], mark)


if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    # A wrapper may well start an older Python.
    if sys.version_info >= (3, 11) and "TRIAGE_RECORD" in os.environ:
        start_when_needed()
    # Give way to the sitecustomize that this one hides. Python expects an ImportError where there is none.
    del sys.modules[__name__]
    import_module(__name__)
