"""Starts the agent in every Python that has this folder on its PYTHONPATH, whatever is installed there."""

import marshal
import os
import sys
from contextlib import suppress
from importlib import import_module, machinery, util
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
    with suppress(OSError), open(os.path.join(os.environ["TRIAGE_RECORD"], "refused"), "w") as file:
        file.write(reason)


def start() -> None:
    if AGENT in sys.modules or "TRIAGE_RECORD" not in os.environ:
        return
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
    import_module(AGENT + ".record.agent.runners").start(os.environ["TRIAGE_RECORD"])


if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    if sys.version_info >= (3, 11):  # noqa: UP036 - a wrapper may well start an older Python
        start()
    # Give way to the sitecustomize that this one hides. Python expects an ImportError where there is none.
    del sys.modules[__name__]
    import_module(__name__)
