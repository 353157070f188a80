"""Makes sure that nobody else is writing a file that we are about to replace."""

import os
import signal
import sys
from pathlib import Path
from typing import NamedTuple

from unbake._cli.convert.document import RefusedError

if sys.platform == "linux":
    import fcntl


class Stamp(NamedTuple):
    inode: int
    size: int
    modified_ns: int
    mode: int


def stamp(name: str) -> Stamp:
    status = Path(name).stat()
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode)


def check_at_rest(name: str, before: Stamp) -> None:
    if stamp(name) != before:
        raise RefusedError("it changed while it was being converted")
    if _is_open_for_writing(name):
        raise RefusedError("a program has it open for writing, and what that writes next would be lost")


def _is_open_for_writing(name: str) -> bool:
    """Linux grants a file's owner no read lease then: see fcntl(2)."""
    if sys.platform != "linux":
        return False
    descriptor = os.open(name, os.O_RDONLY)
    try:
        # A writer that comes during our lease sends a signal, and the usual one would end us.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        # Network file systems give this answer for every file.
        return _grants_leases(Path(os.path.realpath(name)).parent)
    except OSError:
        pass
    finally:
        os.close(descriptor)
    return False


def _grants_leases(folder: Path) -> bool:
    assert sys.platform == "linux"
    try:
        descriptor = os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    except OSError:
        return False
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    except OSError:
        return False
    finally:
        os.close(descriptor)
    return True
