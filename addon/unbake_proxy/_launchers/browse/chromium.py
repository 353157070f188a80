"""Sets up Chromium, Chrome or Edge, through flags alone."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from unbake_proxy._log.pins import Pattern


def prepare(program: Path, profile: Path, port: int, authority: Path, direct: Sequence[Pattern]) -> list[str]:
    """The command that starts it."""
    key = x509.load_pem_x509_certificate(authority.read_bytes()).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
    return [
        str(program),
        f"--user-data-dir={profile}",
        f"--proxy-server=http://127.0.0.1:{port}",
        f"--proxy-bypass-list={';'.join(['<-loopback>', *map(str, direct)])}",
        f"--ignore-certificate-errors-spki-list={base64.b64encode(digest).decode()}",
        "--test-type",  # or a bar warns of that flag at every start
        # Chromium tries an http:// link over HTTPS, and goes back if the handshake fails. Ours never fails.
        "--disable-features=HttpsUpgrades,HttpsFirstBalancedModeAutoEnable",
        "--disable-background-mode",  # or it outlives its last window
        "--no-first-run",
        "--no-default-browser-check",
    ]
