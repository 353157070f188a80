"""Finds an installed browser."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import platformdirs
import psutil


class _Places(NamedTuple):
    commands: tuple[str, ...]
    macos: str  # under an Applications folder
    windows: str  # under a folder of programs


# In order of preference.
_PLACES = {
    "chromium": _Places(
        ("chromium", "chromium-browser"),
        "Chromium.app/Contents/MacOS/Chromium",
        "Chromium/Application/chrome.exe",
    ),
    "chrome": _Places(
        ("google-chrome", "google-chrome-stable"),
        "Google Chrome.app/Contents/MacOS/Google Chrome",
        "Google/Chrome/Application/chrome.exe",
    ),
    "edge": _Places(
        ("microsoft-edge", "microsoft-edge-stable"),
        "Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
        "Microsoft/Edge/Application/msedge.exe",
    ),
    "firefox": _Places(
        ("firefox", "firefox-esr"), "Firefox.app/Contents/MacOS/firefox", "Mozilla Firefox/firefox.exe"
    ),
}
NAMES = tuple(_PLACES)
_ADVICE = (
    "Install Chromium, Chrome, Edge or Firefox (on Debian: apt install chromium), or give --browser PATH"
)


class Browser(NamedTuple):
    name: str
    program: Path

    @property
    def is_firefox(self) -> bool:
        return "firefox" in self.name


def default_folder(name: str) -> Path:
    """Where a browser's profile is kept. A snap may not read the hidden folders of the home folder."""
    if name in ("chromium", "firefox") and Path("/snap/bin", name).exists():
        return Path.home() / "snap" / name / "common/unbake"
    return platformdirs.user_data_path("unbake", appauthor=False) / "browse" / name


def find(wanted: str | None) -> Browser:
    """The browser with that name or path, or the first that is installed. Raises ValueError."""
    if wanted and wanted.lower() not in _PLACES:
        if not (program := shutil.which(Path(wanted).expanduser())):
            raise ValueError(f"there is no program {wanted}. --browser takes {', '.join(NAMES)} or a path")
        name = Path(program).stem.lower()
        # LibreWolf would ignore Chromium's flags.
        if not re.search("firefox|chrom|edge|brave|vivaldi", name):
            raise ValueError(f"cannot set up {wanted} to use the proxy. --browser takes {', '.join(NAMES)}")
        known = (key for key, places in _PLACES.items() if name in places.commands)
        return Browser(next(known, name), Path(program).absolute())
    for name in [wanted.lower()] if wanted else NAMES:
        if program := next(filter(None, map(shutil.which, _candidates(_PLACES[name]))), None):
            return Browser(name, Path(program))
    raise ValueError(f"found no {wanted or 'browser'}. {_ADVICE}")


def running_on(profile: Path) -> list[psutil.Process]:
    """The main processes that use a profile. A browser that has restarted itself is no longer our child."""
    # Chromium may join its arguments into one, and its helper processes have a --type.
    flag = re.compile(
        rf"(?!.* --type=).* (--user-data-dir=|--no-remote --profile ){re.escape(str(profile))}( |$)"
    )
    return [
        process
        for process in psutil.process_iter(["cmdline", "environ"])
        if flag.match(" ".join(process.info["cmdline"] or ()))
        # Firefox hands the profile to its next process in this variable.
        or (process.info["environ"] or {}).get("XRE_PROFILE_PATH") == str(profile)
    ]


def _candidates(places: _Places) -> Iterator[str]:
    yield from places.commands
    if sys.platform == "darwin":
        for folder in (Path("/Applications"), Path.home() / "Applications"):
            yield str(folder / places.macos)
    for variable in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"):
        if programs := os.environ.get(variable):
            yield str(Path(programs, places.windows))
