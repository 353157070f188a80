"""A mitmproxy script that takes a file named stop-PID for Ctrl-C. On Windows, `terminate` kills outright."""

import os
import signal
import threading
import time
from pathlib import Path


def _watch() -> None:
    while not Path(f"stop-{os.getpid()}").exists():
        time.sleep(0.05)
    signal.raise_signal(signal.SIGINT)


def running() -> None:
    threading.Thread(target=_watch, daemon=True).start()
