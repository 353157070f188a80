import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Property tests are seeded and quick. HYPOTHESIS_PROFILE=thorough looks for new failures instead.
settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=5000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="session")
def shared():
    """The folder of corpora and standards beside the checkout. Tests that need it skip without it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "corpus").is_dir():
        pytest.skip("needs the test data in ../shared")
    return folder


def _program(package, *names):
    """Where a program is. Tests that need it skip without it, but fail in CI."""
    for name in names:
        if path := shutil.which(name):
            return path
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return give_up(f"needs {names[0]} on PATH (on Debian: apt-get install {package})")


@pytest.fixture(scope="session")
def chromium_path():
    return _program("chromium", "chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def firefox_path():
    return _program("firefox-esr", "firefox-esr")


@pytest.fixture(scope="session")
def varnishd_path():
    return _program("varnish", "varnishd", "/usr/sbin/varnishd")


@pytest.fixture(scope="session")
def certutil_path():
    return _program("libnss3-tools", "certutil")
