"""Installs pinned packages into .cache/applications, once."""

import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from tests.harness.rig import ROOT

SITES = Path(__file__).parent / "sites"
NO_TELEMETRY = {
    "NEXT_TELEMETRY_DISABLED": "1",
    "DO_NOT_TRACK": "1",
    "npm_config_update_notifier": "false",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}


def run(folder: Path, *command: str | Path, **environment: str) -> bytes:
    done = subprocess.run(
        command, cwd=folder, env=os.environ | NO_TELEMETRY | environment, capture_output=True
    )
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace")
        raise SystemExit(f"`{' '.join(map(str, command))}` failed in {folder}:\n{output}")
    return done.stdout


def from_npm(site: str, packages: list[str], *build: str) -> Path:
    """A copy of sites/`site`, with its packages, after the command `build`."""
    sources = b"".join(path.read_bytes() for path in sorted((SITES / site).rglob("*")) if path.is_file())
    folder = _folder(site, packages, sources)
    with _unless_installed(folder) as is_needed:
        if is_needed:
            shutil.copytree(SITES / site, folder, dirs_exist_ok=True)
            (folder / "package.json").write_text(json.dumps({"private": True, "type": "module"}))
            run(folder, "npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", *packages)
            if build:
                run(folder, "npm", "exec", "--offline", "--", *build)
    return folder


def from_pypi(package: str) -> Path:
    """The Python of a virtual environment that has the package."""
    folder = _folder(package.partition("=")[0], [package, sys.version])
    with _unless_installed(folder) as is_needed:
        if is_needed:
            run(folder, sys.executable, "-m", "venv", ".")
            run(folder, folder / "bin/python", "-m", "pip", "install", "--no-compile", package)
    return folder / "bin/python"


def from_debian(*packages: str) -> Path:
    """A folder that holds the packages' files. Nothing is installed in the system."""
    folder = _folder(packages[0].partition("=")[0], list(packages))
    with _unless_installed(folder) as is_needed:
        if is_needed:
            run(folder, "apt-get", "download", *packages)
            for archive in folder.glob("*.deb"):
                run(folder, "dpkg-deb", "--extract", archive, ".")
    return folder


def _folder(name: str, packages: list[str], sources: bytes = b"") -> Path:
    key = hashlib.sha256(" ".join(packages).encode() + sources).hexdigest()[:12]
    return ROOT / ".cache/applications" / f"{name}-{key}"


@contextlib.contextmanager
def _unless_installed(folder: Path) -> Iterator[bool]:
    mark = folder / ".installed"
    if not mark.exists():
        print(f"Installing into {folder}", file=sys.stderr, flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    yield not mark.exists()
    mark.touch()
