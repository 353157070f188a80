"""Servers' certificates that failed their check, held in memory so that the user can trust one."""

import re
from typing import NamedTuple


class Refusal(NamedTuple):
    fingerprint: str  # SHA-256, in lower-case hex
    reason: str  # such as "self-signed certificate"
    subject: str
    issuer: str
    expires: str


def parse_fingerprint(text: str) -> str:
    """Read one as browsers and OpenSSL print it."""
    digits = re.sub(r"[\s:-]", "", re.sub(r"^sha-?256( fingerprint)?[:=]", "", text.strip().lower()))
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise ValueError(f"{text[:100]!a} is not a SHA-256 fingerprint, which has 64 hexadecimal digits")
    return digits
