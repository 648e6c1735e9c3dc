"""Ending a command cleanly when the system asks it to end."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType


class _Ended(BaseException):
    pass


@contextmanager
def ending_on_signals(error: type[BaseException] = _Ended) -> Iterator[None]:
    """SIGTERM and SIGHUP raise `error`, as Ctrl-C raises its own, and then set the exit status."""

    def stop(number: int, _: FrameType | None) -> None:
        raise error(number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    with ExitStack() as stack:
        for number in numbers:
            if signal.getsignal(number) != signal.SIG_IGN:  # As it is under `nohup`.
                stack.callback(signal.signal, number, signal.signal(number, stop))
        try:
            yield
        except error as received:
            sys.exit(128 + received.args[0])
