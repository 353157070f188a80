"""The library's caches and lazy tables, with several threads. `.ci/platforms` also runs this with no GIL."""

import subprocess
import sys

from library.support import SAMPLES

# In a new process, so that the threads also race to load the model and the tables.
PROGRAM = """
import pathlib, sys, unbake
from concurrent.futures import ThreadPoolExecutor

def read(body):
    found = unbake.detect(body)
    return found.encoding, found.language, unbake.decode(body, mend=True), unbake.to_utf8(body)

bodies = [path.read_bytes() for path in pathlib.Path(sys.argv[1]).glob("*.html") for _ in range(4)]
with ThreadPoolExecutor(4) as pool:
    together = list(pool.map(read, bodies))
assert together and together[::4] == together[3::4] == list(map(read, bodies[::4]))
"""


def test_threads_get_what_one_thread_gets():
    subprocess.run([sys.executable, "-c", PROGRAM, SAMPLES], check=True)
