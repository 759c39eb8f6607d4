"""The start of the `triage` command. It imports almost nothing, so that it is ready for Ctrl-C at once."""

import os
import signal
import sys


def _keep_freed_memory() -> None:
    """Have glibc reuse large blocks. Mapping each afresh takes a tenth of the time to mine a large log."""
    if sys.platform == "linux":
        from ctypes import CDLL

        trim_threshold, mmap_max, arena_max = -1, -4, -8
        if set_option := getattr(CDLL(None), "mallopt", None):
            for option, value in (trim_threshold, 1 << 29), (mmap_max, 0), (arena_max, 1):
                set_option(option, value)


def main() -> None:
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    try:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, interrupt)
        # A stream that was closed, as by `>&-`, is None, and the next file would get its descriptor.
        for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
            if getattr(sys, name) is None:
                setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
        from triage.cli import main as command

        _keep_freed_memory()
        command.main()
    except (Exception, KeyboardInterrupt) as error:
        # An import that is interrupted may fail with an error of its own.
        if interrupted or isinstance(error, KeyboardInterrupt):
            sys.exit(130)
        raise


if __name__ == "__main__":
    main()
