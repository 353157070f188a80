"""Sets up Chromium, Chrome or Edge."""

import base64
import json
import ssl
from collections.abc import Sequence
from pathlib import Path

from unbake_proxy._log.pins import Pattern

# Chromium fetches its updates and Safe Browsing lists outside any profile, so these must be tunnelled.
SERVICE_HOSTS = r"^(update|safebrowsing|clientservices|optimizationguide-pa)\.googleapis\.com:443$"


def prepare(
    profile: Path, port: int, authority: Path, direct: Sequence[Pattern], flags: Sequence[str]
) -> list[str]:
    """Make the profile trust the proxy, and return the browser's arguments. `flags` are the user's."""
    if _values(flags, "user-data-dir"):
        raise ValueError("give browse --profile FOLDER in place of the browser's --user-data-dir")
    for preferences in {profile / "Default/Preferences", *profile.glob("Profile */Preferences")}:
        trust(preferences, authority)
    # Chromium tries an http:// link over HTTPS, and goes back if the handshake fails. Ours never fails.
    features = ["HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", *_values(flags, "disable-features")]
    unproxied = ["<-loopback>", *map(str, direct), *_values(flags, "proxy-bypass-list")]
    return [
        f"--user-data-dir={profile}",
        f"--proxy-server=http://127.0.0.1:{port}",
        "--disable-background-mode",  # or it outlives its last window
        "--no-first-run",
        "--no-default-browser-check",
        *flags,
        # Only the last of a repeated flag counts, so these two repeat the user's values.
        f"--disable-features={','.join(features)}",
        f"--proxy-bypass-list={';'.join(unproxied)}",
    ]


def _values(flags: Sequence[str], name: str) -> list[str]:
    return [flag.partition("=")[2] for flag in flags if flag.lstrip("-").startswith(f"{name}=")]


def trust(file: Path, authority: Path) -> None:
    """Set the preference behind the CACertificates policy. It holds for this profile alone."""
    wanted = [base64.b64encode(ssl.PEM_cert_to_DER_cert(authority.read_text("ascii"))).decode()]
    try:
        preferences = json.loads(file.read_bytes()) if file.exists() else {}
    except ValueError:
        raise ValueError(f"{file} is damaged. Delete it, and the browser will make a new one") from None
    if preferences.setdefault("certificates", {}).get("ca_certificates") != wanted:
        preferences["certificates"]["ca_certificates"] = wanted
        file.parent.mkdir(exist_ok=True)
        draft = file.with_suffix(".new")
        draft.write_text(json.dumps(preferences))
        draft.replace(file)
