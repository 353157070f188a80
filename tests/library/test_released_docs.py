"""The examples in the docs of the last release still run."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from library.support import ROOT, SAMPLES, pack, sample_records

RELEASE = "0edc20a"
PAGES = ["library", "decoding", "scrapy", "http-clients", "chardet", "command", "archives", "recipes"]


class AnyFraction(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        want = re.sub(r"(?<![\d.])[01]\.\d+", "...", want)
        return super().check_output(want, got, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)


@pytest.mark.slow
@pytest.mark.parametrize("name", PAGES)
def test_examples_still_run(name, origin, tmp_path, monkeypatch):
    page = subprocess.run(["git", "show", f"{RELEASE}:docs/{name}.md"], cwd=ROOT, capture_output=True)
    if page.returncode:
        pytest.skip("needs the repository's history")
    text = page.stdout.decode().replace("http://127.0.0.1:8000", origin.url)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(SAMPLES, "sample_pages")
    Path("crawl.warc.gz").write_bytes(pack(sample_records(), "members"))

    blocks = re.findall(r"(?ms)^```(python|pycon|console)\n(.*?)^```", text)
    namespace = {"__name__": "example"}
    assert blocks
    for kind, code in blocks:
        if kind == "console":
            for command, output in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", code):
                done = subprocess.run(command, shell=True, capture_output=True, text=True)
                assert done.returncode == 0 or output.startswith("unbake: "), f"$ {command}\n{done.stderr}"
        elif file := re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code, encoding="utf-8")
        elif ">>>" in code:
            example = doctest.DocTestParser().get_doctest(code, {}, name, None, 0)
            example.globs = namespace
            assert not doctest.DocTestRunner(AnyFraction()).run(example, clear_globs=False).failed
        else:
            exec(code, namespace)
