"""WARC's digests, such as "sha1:3I42H3…". The format leaves the algorithm and the alphabet open."""

import base64
import hashlib
from collections.abc import Iterable

_USUAL = "sha1:"


def can_compute(digest: str) -> bool:
    return _algorithm(digest) in ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")


def computed_like(digest: str | None, pieces: Iterable[bytes]) -> str:
    """The digest of `pieces`, in the algorithm and alphabet of `digest`."""
    model = digest if digest and can_compute(digest) else _USUAL
    state = hashlib.new(_algorithm(model), usedforsecurity=False)
    for piece in pieces:
        state.update(piece)
    label, _, old = model.partition(":")
    old = old.strip()
    forms = [
        encode(state.digest()).decode() for encode in (base64.b32encode, base64.b16encode, base64.b64encode)
    ]
    new = next((form for form in forms if len(form.rstrip("=")) == len(old.rstrip("="))), forms[0])
    if old and not old.endswith("="):
        new = new.rstrip("=")
    return f"{label}:{new.lower() if old.islower() else new}"


def matches(digest: str, pieces: Iterable[bytes]) -> bool:
    return computed_like(digest, pieces).lower() == digest.replace(" ", "").lower()


def _algorithm(digest: str) -> str:
    return digest.partition(":")[0].lower().replace("-", "")
