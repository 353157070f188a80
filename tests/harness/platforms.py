"""Marks for tests of things that some platforms lack."""

import contextlib
import sys
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"


def not_on_windows(thing):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {thing}")


def only_on_windows(thing):
    return pytest.mark.skipif(not WINDOWS, reason=f"only Windows has {thing}")


def only_on_linux(thing):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"only Linux has {thing}")


def symlink(name, target):
    with contextlib.suppress(OSError):
        Path(name).symlink_to(target)
    if not Path(name).is_symlink():
        pytest.skip("Wine has no symbolic links, and Windows has them only for some users")
