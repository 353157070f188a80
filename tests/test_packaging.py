"""Both distributions list what their code needs, and say the same about the library.

.ci/check_release.py builds and installs them.
"""

import ast
import re
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
FULL, LIGHT = (
    tomllib.loads((folder / "pyproject.toml").read_text("utf-8")) for folder in (ROOT, ROOT / "detector")
)

LIBRARY, PROXY = ROOT / "detector/unbake", ROOT / "addon/unbake_proxy"
# The module that a distribution gives, where the two names differ.
MODULES = {"beautifulsoup4": "bs4", "backports.zstd": "backports"}
DEVELOPERS_EXTRAS = {"test", "lint", "bench"}
# Scrapy, Flask and mitmproxy choose the versions of these.
BROUGHT_BY_OTHERS = {"itemadapter", "werkzeug", "OpenSSL", "aioquic", "hyperframe"}
LOADED_BY_NAME = {"brotli", "backports", "zstandard"}  # in _web/brotli_zstd.py


def modules_of(requirements):
    names = (re.match(r"[\w.-]+", line)[0] for line in requirements)
    return {MODULES.get(name, name.replace("-", "_")) for name in names}


def imports_of(*packages):
    """The third-party modules that they import, also inside functions."""
    names = set()
    for file in (file for package in packages for file in package.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - {*sys.stdlib_module_names, "unbake", "unbake_proxy"}


@pytest.mark.parametrize(
    ("settings", "packages"), [(LIGHT, [LIBRARY]), (FULL, [LIBRARY, PROXY])], ids=["light", "full"]
)
def test_each_requires_what_it_imports_and_no_more(settings, packages):
    project, imported = settings["project"], imports_of(*packages)
    extras = project["optional-dependencies"]
    optional = [line for extra in extras.keys() - DEVELOPERS_EXTRAS for line in extras[extra]]
    required = modules_of(project["dependencies"])
    assert imported - required - modules_of(optional) - BROUGHT_BY_OTHERS == set()
    assert required - imported - LOADED_BY_NAME == set()


def test_both_offer_users_the_same_extras():
    full = FULL["project"]["optional-dependencies"]
    light = LIGHT["project"]["optional-dependencies"]
    assert full.keys() - light.keys() <= {"metrics", *DEVELOPERS_EXTRAS}
    for extra, requirements in light.items():
        assert [line.replace("unbake-detector[", "unbake[") for line in requirements] == full[extra]


def test_the_full_one_requires_all_that_the_light_one_does():
    assert set(LIGHT["project"]["dependencies"]) <= set(FULL["project"]["dependencies"])


def test_both_are_built_and_described_alike():
    assert LIGHT["build-system"] == FULL["build-system"]
    for key in ("license", "requires-python", "dynamic"):
        assert LIGHT["project"][key] == FULL["project"][key]
    assert LIGHT["project"]["scripts"].items() <= FULL["project"]["scripts"].items()
    light, full = LIGHT["tool"]["setuptools"], FULL["tool"]["setuptools"]
    assert light["dynamic"] == full["dynamic"]
    assert light["package-data"]["unbake"] == full["package-data"]["unbake"]
