"""The `xiloop` command."""

from __future__ import annotations

import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from . import _classes, _xiloop
from .campaign import _dispatcher


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Runs a command, and exits with its status."""
    # Python's handler acts only between bytecodes. Commands that have something to wind down install their own.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Standard output is for results, which a class's print() would spoil.
    sys.stdout = sys.stderr
    words = ["xiloop", *(sys.argv[1:] if arguments is None else arguments)]
    sys.exit(_xiloop.main(_classes.host(), words, _dispatcher))


if __name__ == "__main__":
    main()
