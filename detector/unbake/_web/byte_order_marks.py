"""Byte order marks (BOMs), and the encodings that they stand for."""

# Browsers know only these.
BROWSER_BOMS = {b"\xef\xbb\xbf": "UTF-8", b"\xff\xfe": "UTF-16LE", b"\xfe\xff": "UTF-16BE"}
# UTF-32LE comes first, since its mark starts with that of UTF-16LE.
BOMS = {
    b"\xff\xfe\0\0": "UTF-32LE",
    b"\0\0\xfe\xff": "UTF-32BE",
    b"\x84\x31\x95\x33": "gb18030",
    **BROWSER_BOMS,
}


def bom_encoding(body: bytes, boms: dict[bytes, str] = BOMS) -> str | None:
    """The encoding whose BOM starts the body, if any."""
    return next((encoding for bom, encoding in boms.items() if body.startswith(bom)), None)
