"""The two distributions say the same about the library. .ci/check_release.py builds and installs them."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FULL, LIGHT = (
    tomllib.loads((folder / "pyproject.toml").read_text("utf-8")) for folder in (ROOT, ROOT / "detector")
)


def test_both_offer_users_the_same_extras():
    full = FULL["project"]["optional-dependencies"]
    light = LIGHT["project"]["optional-dependencies"]
    assert full.keys() - light.keys() <= {"metrics", "test", "lint", "bench"}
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
