import re
import subprocess
import sys
from pathlib import Path


def test_a_child_works_wherever_another_thread_was_at_the_fork():
    program = [
        sys.executable,
        "-W",
        "ignore::DeprecationWarning",
        Path(__file__).with_name("forker.py"),
        "90",
    ]
    done = subprocess.run(program, capture_output=True, text=True)
    assert done.stderr == "" and re.fullmatch(r"\d+ forks\n", done.stdout)
    assert int(done.stdout.split()[0]) >= 3
