"""Servers' certificates that failed their check, held in memory so that the user can trust one."""

from typing import NamedTuple


class Refusal(NamedTuple):
    fingerprint: str  # SHA-256, in lower-case hex
    reason: str  # such as "self-signed certificate"
    subject: str
    issuer: str
    expires: str
