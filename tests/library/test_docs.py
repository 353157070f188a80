"""The examples in the docs run, and print what they say."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from library.support import ROOT, SAMPLES, pack, sample_records

PAGES = ["library", "integrations", "command"]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_python(code, namespace):
    if ">>>" not in code:
        exec(code, namespace)
        return
    test = doctest.DocTestParser().get_doctest(code, {}, "example", None, 0)
    test.globs = namespace
    assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed


def run_console(session):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command, expected in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", session):
        done = subprocess.run(
            command,
            shell=True,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert doctest.OutputChecker().check_output(expected, done.stdout, FLAGS), (
            f"$ {command}\n{done.stdout}"
        )
        assert done.returncode == 0 or expected.startswith("unbake: ")


@pytest.mark.parametrize("name", PAGES)
def test_examples(name, origin, tmp_path, monkeypatch):
    """Blocks marked python, pycon or console run in order. One whose first line is `# name.py` is a file."""
    text = (
        (ROOT / "docs" / f"{name}.md")
        .read_text(encoding="utf-8")
        .replace("http://127.0.0.1:8000", origin.url)
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    shutil.copytree(SAMPLES, "sample_pages")
    Path("crawl.warc.gz").write_bytes(pack(sample_records(), "members"))

    blocks = re.findall(r"(?ms)^```(python|pycon|console)\n(.*?)^```", text)
    namespace = {"__name__": "example"}
    assert blocks
    for kind, code in blocks:
        if kind == "console":
            run_console(code)
        elif file := re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code, encoding="utf-8")
        else:
            run_python(code, namespace)
