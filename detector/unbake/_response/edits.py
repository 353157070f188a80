"""The header fields of a response once its plan is carried out."""

import functools

from unbake._response.delivery import Plan
from unbake._response.exchange import Fields
from unbake._web import media_types

# They describe the server's bytes. The last three would also let a range of those be joined to ours.
_STALE = frozenset(
    (
        *(b"content-encoding", b"content-length", b"transfer-encoding"),
        *(b"content-digest", b"content-md5", b"digest", b"repr-digest", b"unencoded-digest"),
        *(b"accept-ranges", b"etag", b"last-modified"),
    )
)
# A cache must not hand a body that was changed for display to a download of the same URL.
_VARY = (b"Vary", b"Accept, Sec-Fetch-Dest")


def edited_fields(fields: Fields, plan: Plan) -> Fields:
    """Fields that the plan does not concern keep their bytes and their order."""
    if plan.drops_content_type:
        fields = [field for field in fields if field[0].lower() != b"content-type"]
    if plan.disposition:
        fields = _with_field(fields, b"Content-Disposition", plan.disposition)
    if plan.evidence and plan.charset:
        value = _content_type(plan.evidence.exchange.media.value, plan.evidence.essence, plan.charset)
        fields = _with_field(fields, b"Content-Type", value)
    if plan.body is not None:
        kept = [field for field in fields if field[0].lower() not in _STALE]
        fields = with_added(kept, (b"Content-Length", b"%d" % len(plan.body)), _VARY)
    return fields


def with_added(fields: Fields, *added: tuple[bytes, bytes]) -> Fields:
    is_lower_case = fields and all(name == name.lower() for name, _ in fields)  # as HTTP/2 demands
    return (*fields, *((name.lower() if is_lower_case else name, value) for name, value in added))


@functools.lru_cache(maxsize=256)
def _content_type(value: str | None, sniffed: str | None, charset: str) -> bytes:
    # "unknown/unknown" stays: Chromium obeys a charset on it, and Firefox must go on saving it.
    given = value if media_types.parse(value).essence else sniffed
    return media_types.with_charset(given, charset).encode("utf-8", "surrogateescape")


def _with_field(fields: Fields, name: bytes, value: bytes) -> Fields:
    """The first field of that name takes the value, and any others go."""
    key, names = name.lower(), [each.lower() for each, _ in fields]
    if key not in names:
        return with_added(fields, (name, value))
    place = names.index(key)
    rest = fields[place + 1 :]
    if names.count(key) > 1:
        rest = [field for field in rest if field[0].lower() != key]
    return (*fields[:place], (fields[place][0], value), *rest)
