"""Sets up Firefox, through its profile."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from unbake_proxy._log.pins import Pattern

_OURS = " // set by unbake at every start"


def prepare(program: Path, profile: Path, port: int, authority: Path, direct: Sequence[Pattern]) -> list[str]:
    """The command that starts it. Raises ValueError if the profile cannot be made to trust the proxy."""
    _write_preferences(profile / "user.js", port, direct)
    _trust(program, profile, authority)
    # On Windows, the process that we start would hand over to another and end.
    waiting = ["--wait-for-browser"] if sys.platform == "win32" else []
    return [str(program), *waiting, "--no-remote", "--profile", str(profile)]


def _write_preferences(file: Path, port: int, direct: Sequence[Pattern]) -> None:
    preferences = {
        "network.proxy.type": 1,
        "network.proxy.http": "127.0.0.1",
        "network.proxy.http_port": port,
        "network.proxy.ssl": "127.0.0.1",
        "network.proxy.ssl_port": port,
        "network.proxy.allow_hijacking_localhost": True,
        "network.proxy.no_proxies_on": ",".join(str(site).removeprefix("*") for site in direct),
        # Firefox tries an http:// link over HTTPS, and goes back if the handshake fails. Ours never fails.
        "dom.security.https_first": False,
        "browser.shell.checkDefaultBrowser": False,
        "browser.aboutwelcome.enabled": False,
    }
    ours = [
        f"user_pref({json.dumps(name)}, {json.dumps(value)});{_OURS}" for name, value in preferences.items()
    ]
    lines = file.read_bytes().splitlines() if file.exists() else []
    users = [line for line in lines if not line.endswith(_OURS.encode())]
    file.write_bytes(b"\n".join([*map(str.encode, ours), *users, b""]))


def _trust(program: Path, profile: Path, authority: Path) -> None:
    # Once for each authority: after the user sets a primary password, the store takes no more from us.
    receipt = profile / "unbake-trusted.pem"
    if (
        (profile / "cert9.db").exists()
        and receipt.exists()
        and receipt.read_bytes() == authority.read_bytes()
    ):
        return
    script = Path(__file__).with_name("nss.py")
    command: list[str | Path] = [sys.executable, "-I", script, program.resolve().parent, profile, authority]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise ValueError(f"cannot add the proxy's certificate to {profile} ({cause}). Try --browser chromium")
    receipt.write_bytes(authority.read_bytes())
