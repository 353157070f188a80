"""A pseudo-terminal, for a program that draws on one."""

import contextlib
import os
import threading
from typing import Self

import pytest


class Terminal:
    """Give `device` to a process. All that it draws is read at once, so that it never blocks."""

    def __init__(self) -> None:
        termios = pytest.importorskip("termios", reason="Windows has no pseudo-terminals")
        self._screen, self.device = os.openpty()
        termios.tcsetwinsize(self.device, (40, 160))
        self._drawn = bytearray()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def text(self) -> str:
        """Everything that was ever drawn, with the escape sequences."""
        return bytes(self._drawn).decode(errors="replace")

    def _read(self) -> None:
        with contextlib.suppress(OSError), os.fdopen(self._screen, "rb", 0) as screen:
            while data := screen.read(65536):
                self._drawn += data

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        """The process must have ended. After this, `text` is complete."""
        os.close(self.device)
        self._reader.join()
