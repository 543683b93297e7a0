"""The `ascq` command."""

import signal
import sys

from . import _engine


def main() -> None:
    # The command handles Ctrl-C itself; Python would raise each one again at the end.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_engine.main(["ascq", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
