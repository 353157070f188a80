"""The examples in the docs run and print what they say. So do those of each release."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from library.support import ROOT, SAMPLES, pack, sample_records
from tests.harness.platforms import WINDOWS

# The code blocks in the docs of 1.1 (0edc20a) and 2.0 (ea7c2d2).
RELEASED = sorted((Path(__file__).parent / "released_examples").iterdir())
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


class AnyFraction(doctest.OutputChecker):
    """A confidence may move between releases."""

    def check_output(self, want, got, optionflags):
        return super().check_output(re.sub(r"(?<![\d.])[01]\.\d+", "...", want), got, optionflags)


def run_python(code, namespace, checker):
    if ">>>" not in code:
        exec(code, namespace)
        return
    test = doctest.DocTestParser().get_doctest(code, {}, "example", None, 0)
    test.globs = namespace
    assert not doctest.DocTestRunner(checker, optionflags=FLAGS).run(test, clear_globs=False).failed


def run_console(session):
    """Yields each command with the output that the page shows and the one that it gave."""
    if WINDOWS:
        pytest.skip("Windows has no POSIX shell, which the examples are written for")
    for command, expected in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", session):
        done = subprocess.run(
            command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        )
        assert done.returncode == 0 or expected.startswith("unbake: "), f"$ {command}\n{done.stdout}"
        yield command, expected, done.stdout


@pytest.fixture
def run_examples(origin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(tmp_path / "data"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(SAMPLES, "sample_pages")
    Path("crawl.warc.gz").write_bytes(pack(sample_records(), "members"))

    def run(page, checker):
        """Runs the python, pycon and console blocks in order. One that starts with `# name.py` is a file."""
        page = page.replace("http://127.0.0.1:8000", origin.url)
        blocks = re.findall(r"(?ms)^```(python|pycon|console)\n(.*?)^```", page)
        assert blocks
        namespace, commands = {"__name__": "example"}, []
        for kind, code in blocks:
            if kind == "console":
                commands += run_console(code)
            elif file := re.match(r"# (\w+\.py)\n", code):
                Path(file[1]).write_text(code, encoding="utf-8")
            else:
                run_python(code, namespace, checker)
        return commands

    return run


@pytest.mark.parametrize("name", ["README", "docs/library", "docs/integrations", "docs/command"])
def test_examples(name, run_examples):
    page, checker = (ROOT / f"{name}.md").read_text(encoding="utf-8"), doctest.OutputChecker()
    for command, expected, output in run_examples(page, checker):
        assert checker.check_output(expected, output, FLAGS), f"$ {command}\n{output}"


@pytest.mark.slow
@pytest.mark.parametrize("file", RELEASED, ids=lambda file: file.stem)
def test_released_examples_still_print_what_they_said(file, run_examples):
    checker = AnyFraction()
    for command, expected, output in run_examples(file.read_text(encoding="utf-8"), checker):
        assert checker.check_output(expected, output, FLAGS), f"$ {command}\n{output}"
