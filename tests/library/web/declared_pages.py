"""Responses, and the declared encoding that Chromium takes from each. None where it takes none."""

META = b"<meta charset=koi8-u>"
FILLER = b"<!--" + b"x" * 2000 + b"-->"
_OTHER = b"<meta charset=iso-8859-16>"
_PROLOG = b'<?xml version="1.0" encoding="koi8-u"?>'

_FOUND = {
    "plain": META,
    "capitals and quotes": b"<META CHARSET = ' KOI8-U '>",
    "pragma": b'<meta http-equiv=Content-Type content="text/html;charset=koi8-u;">',
    "pragma after content": b"<meta content='charset = \"koi8-u\"' http-equiv='content-type'>",
    "slash": b"<meta/charset=koi8-u>",
    "bracket in a value": b'<meta note=">" charset="koi8-u"/>',
    "first of two": META + _OTHER,
    "after a bogus one": b"<meta charset=none>" + META,
    "after a mistyped one": b"<meta charset=cp-1251>" + META,
    "after a comment": b"<!--" + _OTHER + b"--!>" + META,
    "after an empty comment": b"<!-->" + META,
    "after a script": b"<script>'" + _OTHER + b"'</script >" + META,
    "after a nested script": b"<script><!-- '<script></script>" + _OTHER + b"' --></script>" + META,
    "after a title": b"<title>" + _OTHER + b"</title>" + META,
    "after an attribute": b'<p title="' + _OTHER + b'">' + META,
    "late in the head": b"<!doctype html><html><head><style>" + b" " * 200_000 + b"</style><link>" + META,
    "late in noscript": b"<head>" + FILLER + b"<noscript>" + META + b"</noscript>",
    "late after text": b"<head>" + FILLER + b"stray" + META,
    "early in the body": b"<body><p>text" + META,
    "across the first kilobyte": b"<body>" + b"x" * 1010 + META,
    "prolog": _PROLOG + b"<p>",
    "meta beats prolog": b'<?xml version="1.0" encoding="iso-8859-16"?>' + META,
}
_NOT_FOUND = {
    "in a comment": b"<!--" + META + b"-->",
    "in a script": b"<script>'" + META + b"'</script>",
    "in a style": b"<style>" + META + b"</style>",
    "in a textarea": b"<textarea>" + META + b"</textarea>",
    "without the pragma": b'<meta content="text/html; charset=koi8-u">',
    "cut off": META[:-1],
    "late in the body": b"<body>" + FILLER + META,
    "late after the head": b"<head></head>" + FILLER + META,
    "prolog after a space": b" " + _PROLOG,
}

PAGES = {
    **{name: ("text/html", body, "KOI8-U") for name, body in _FOUND.items()},
    **{name: ("text/html", body, None) for name, body in _NOT_FOUND.items()},
    "utf-16 means utf-8": ("text/html", b"<meta charset=utf-16>", "UTF-8"),
    "prolog in xml": ("application/xml", _PROLOG + b"<a/>", "KOI8-U"),
    "meta in plain text": ("text/plain", META, None),
    "header beats meta": ("text/html; charset=koi8-u", _OTHER, "KOI8-U"),
    "bogus header": ("text/html; charset=none", META, "KOI8-U"),
    "single-quoted header": ("text/html; charset='koi8-u'", b"<p>", None),
    "space before equals": ("text/html; charset =koi8-u", b"<p>", None),
    "list in a header": ("text/html; charset=koi8-u,gbk", b"<p>", "KOI8-U"),
    "words in a header": ("text/html; charset=koi8-u x", b"<p>", None),
    "three headers": ("text/html;charset=gbk, text/html;charset=koi8-u, text/html", b"<p>", "KOI8-U"),
    "type changes": ("text/plain;charset=koi8-u, text/html", b"<p>", None),
}
