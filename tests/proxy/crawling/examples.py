"""The examples in docs/crawling.md, and the programs that run them."""

import os
import re
import shutil
import subprocess

import pytest

from tests.harness.rig import ROOT


def example(start):
    """The code block that starts with these words."""
    blocks = re.findall(r"(?ms)^```\w+\n(.*?)^```", (ROOT / "docs/crawling.md").read_text("utf-8"))
    (block,) = (block for block in blocks if block.startswith(start))
    return block


def require(is_there, what):
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def run(*command, status=0):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == status, done.stderr
    return done


def program(name):
    require(shutil.which(name), name)
    return name
