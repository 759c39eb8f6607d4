"""The start of the `triage` command. It imports almost nothing, so that it is ready for Ctrl-C at once."""

import os
import signal
import sys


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

        command.main()
    except (Exception, KeyboardInterrupt) as error:
        # An import that is interrupted may fail with an error of its own.
        if interrupted or isinstance(error, KeyboardInterrupt):
            sys.exit(130)
        raise


if __name__ == "__main__":
    main()
