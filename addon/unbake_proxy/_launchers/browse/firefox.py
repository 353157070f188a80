"""Sets up Firefox, through its profile."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from unbake_proxy._log.pins import Pattern

_OURS = " // set by unbake at every start"
# Firefox's own list of direct sites takes in their subdomains too, so a proxy auto-config script chooses.
_PROXY_SCRIPT = """function FindProxyForURL(url, host) {
  const [, scheme, given] = url.match(/^(\\w+):\\/\\/[^/]*?(?::(\\d+))?\\//);
  const port = given || (scheme.endsWith("s") ? 443 : 80);
  const isDirect = %s.some(([name, only]) => shExpMatch(host, name) && (!only || only == port));
  return isDirect ? "DIRECT" : "PROXY 127.0.0.1:%d";
}"""


def prepare(program: Path, profile: Path, port: int, authority: Path, direct: Sequence[Pattern]) -> list[str]:
    """Make the profile use and trust the proxy, and return the browser's arguments. Raises ValueError."""
    _write_preferences(profile / "user.js", port, direct)
    trust(program, profile, authority)
    # On Windows, the process that we start would hand over to another and end.
    waiting = ["--wait-for-browser"] if sys.platform == "win32" else []
    return [*waiting, "--no-remote", "--profile", str(profile)]


def _write_preferences(file: Path, port: int, direct: Sequence[Pattern]) -> None:
    script = _PROXY_SCRIPT % (json.dumps([(site.host.strip("[]"), site.port) for site in direct]), port)
    preferences = {
        "network.proxy.type": 2,
        "network.proxy.autoconfig_url": f"data:application/x-ns-proxy-autoconfig,{quote(script)}",
        "network.proxy.no_proxies_on": "",
        "network.proxy.allow_hijacking_localhost": True,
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


def trust(program: Path, profile: Path, authority: Path) -> None:
    # An authority is added only once, since we cannot write to the store after the user sets a password.
    already_added = profile / "unbake-trusted.pem"
    is_added = already_added.exists() and already_added.read_bytes() == authority.read_bytes()
    if is_added and (profile / "cert9.db").exists():
        return
    script = Path(__file__).with_name("nss.py")
    command: list[str | Path] = [sys.executable, "-I", script, program.resolve().parent, profile, authority]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise ValueError(f"cannot add the proxy's certificate to {profile} ({cause}). Try --browser chromium")
    already_added.write_bytes(authority.read_bytes())
