"""`plan()`: which encoding a response's reader should use, or how long to wait for more of its text.

A label also sets how a page's forms are sent. So the right label is the encoding of the site's own template,
whatever is pasted into the page. docs/proxy.md gives these rules with examples.
"""

import math
import re

from unbake._detection import comparison
from unbake._detection.precedence import SURE, examine
from unbake._encodings.decoders import decode_as
from unbake._encodings.table import ASCII_BYTES, ENCODINGS
from unbake._methods.engine import load_engine
from unbake._response import markup_safety
from unbake._response.change import change
from unbake._response.exchange import CLIENT, DOWNLOAD, FETCH, SCRIPT, Exchange
from unbake._response.partial import plan_without_the_whole
from unbake._response.plan import Flag, Plan, Verdict, leave
from unbake._response.reading import BROWSER_DEFAULT, LIKELY, Reading, Shows
from unbake._response.rewrite import ignores_labels, needs_whole_body, would_mend
from unbake._response.site import LEAVE, Parent, RecordEntry, SiteContext
from unbake._web import markup, media_types
from unbake._web.byte_order_marks import BROWSER_BOMS, bom_encoding
from unbake._web.content_codings import Body
from unbake._web.declarations import Declaration, head_is_over

# Seconds for which a response may be held, from its first byte.
_STREAM_HOLD = 0.02  # where the reader may be waiting for each piece
_BRIEF_HOLD = 0.25  # a round trip, in which the rest of a quick response arrives
_HOLD = 3.0  # past most servers' pause between a head and its text; longer looks like a dead site
_FREE_HOLD = 10.0  # where a browser can use nothing yet: before the first byte, or the end of a script
_UTF8_HOLD = 30.0  # for a body that is to become UTF-8. Most crawlers wait a minute or more.

_C1 = re.compile("[\x80-\x9f]")  # controls, which no author types


def plan(exchange: Exchange, body: Body, context: SiteContext, waited: float = math.inf) -> Plan:
    """`waited` is in seconds since the body's first byte or, until there is one, since the headers."""
    if partial := plan_without_the_whole(exchange, context):
        return partial
    if context.to_utf8 and exchange.is_loaded_as_code:  # A rewrite would fail `<script integrity=…>`.
        context = context._replace(to_utf8=False, parent=Parent("UTF-8", may_be_declared=False))
    reading = Reading(exchange, body if exchange.has_text else Body(b"", "end"), context)
    verdict = _decide(reading)
    if reading.body.stop == "unarrived" and waited < (seconds := _patience(reading, verdict)):
        return Plan("untouched", "more is to come", wait_until=seconds)
    return change(reading, verdict)


def _decide(reading: Reading) -> Verdict:
    exchange, context, encoding = reading.exchange, reading.context, reading.encoding
    if context.pin == LEAVE:
        return leave(f"pin {context.pin_pattern} says to leave it alone")
    if not exchange.has_text:
        return leave(exchange.exemption or "not text")
    if not reading.body.data:
        return leave(f"no text, since {reading.why_not_whole}")
    if encoding and reading.detection.method == "bom":
        if bom_encoding(reading.body.data, BROWSER_BOMS) == encoding:
            return Verdict("untouched", encoding, "has a byte order mark")
        return Verdict("labelled", encoding, "browsers do not know this byte order mark")  # such as UTF-32's
    if context.pin:
        return _pinned(reading, context.pin)
    if encoding is None:
        return leave("binary")
    if exchange.media.charset == "x-user-defined":  # as an old script asks, to read an image byte by byte
        return leave("the header asks for raw bytes")
    if context.to_utf8 and reading.body.stop == "end":
        return _for_utf8(reading, encoding)
    if reading.label and not ignores_labels(reading):
        return _labelled(reading, reading.label, encoding)
    return _ascii(reading) if reading.shows == Shows.NOTHING else _unlabelled(reading, encoding)


def _pinned(reading: Reading, pin: str) -> Verdict:
    reason, found = f"pin {reading.context.pin_pattern}", reading.encoding
    is_sound = reading.found.sure_encoding == "UTF-8" or reading.declared == found
    if is_sound and not reading.reads_alike_in(pin):  # a new UTF-8 page on a site that is pinned to GBK
        return Verdict("pinned", pin, f"{reason}, though it reads well as {found}", "suspect")
    return Verdict("pinned", pin, reason)


def _for_utf8(reading: Reading, encoding: str) -> Verdict:
    """The program wants the text, so it gets what `unbake.decode` gives, however unsure that is."""
    said = reading.declared
    encoding = "UTF-8" if said and encoding == "US-ASCII" else encoding
    fits = said and reading.reads_alike_in(said)
    if fits or (said and reading.context.mode == "fill"):
        return Verdict("untouched", said, f"it says {said}", None if fits else "suspect")
    if danger := _danger(reading, encoding):
        return leave(danger, encoding, "unsure")
    if said:
        return Verdict("corrected", encoding, f"it says {said}, but reads as {encoding}", "suspect")
    if encoding == "US-ASCII" or (encoding == "UTF-8" and _assumes_utf8(reading)):
        return Verdict("untouched", encoding, "it is read as UTF-8 anyway")
    return Verdict("labelled", encoding, "no label", "unsure" if reading.confidence < LIKELY else None)


def _labelled(reading: Reading, label: Declaration, encoding: str) -> Verdict:
    said, usual = label.encoding, reading.usual
    if usual and usual != said and _can_follow(reading, usual):
        # An ASCII form under "ISO-8859-1", on a site whose other pages with that label are UTF-8.
        return _corrected(reading, usual, f"the {label.source} says {said}, but its site is in {usual}")
    if reading.reads_alike_in(said):  # a true label, or ISO-8859-1 on an ASCII page
        if _is_overlooked(reading, label) and reading.shows and not _doubt(reading, said, 0):
            return Verdict("labelled", said, "its reader does not look at the document's label")
        return Verdict("untouched", said, f"the {label.source}'s label fits")
    encoding = "UTF-8" if encoding == "US-ASCII" else encoding  # Browsers read US-ASCII as windows-1252.
    dispute = f"the {label.source} says {said}, but it reads as {encoding}"
    speaks_for_itself = reading.has_template and reading.shows == Shows.ITS_OWN_TEXT
    if not speaks_for_itself and reading.is_partly_as_declared():
        # A UTF-8 text with a long footer in windows-1252: another label would garble what is right now.
        return Verdict("untouched", said, f"{dispute} in part", "mendable")
    if doubt := _risk_to_forms(reading) or _doubt(reading, encoding, LIKELY):
        return Verdict("untouched", said, f"{dispute}; {doubt}", "unsure")
    return _corrected(reading, encoding, dispute)  # a Russian page in windows-1251 that says ISO-8859-1


def _corrected(reading: Reading, encoding: str, dispute: str) -> Verdict:
    if reading.context.mode != "fill":
        return Verdict("corrected", encoding, dispute, "suspect")
    return leave(f"{dispute}; the mode is fill, which keeps a label", encoding, "suspect")


def _is_overlooked(reading: Reading, label: Declaration) -> bool:
    """Chromium shows a feed as plain text, and a script reads a fragment as UTF-8 despite its meta tag."""
    if reading.exchange.reader is FETCH:
        return label.source == "document" and reading.essence == "text/html" and label.encoding != "UTF-8"
    return label.source == "document" and reading.exchange.media.kind == "feed"


def _can_follow(reading: Reading, usual: str) -> bool:
    """Whether a page may be in the encoding that its site's record gives."""
    row, is_whole = ENCODINGS[usual], reading.body.stop == "end"
    if not (row.in_browsers and row.keeps_ascii and reading.exchange.is_page) or _danger(reading, usual):
        return False
    if reading.reads_alike_in(usual):
        return is_whole or _has_sure_start(reading)
    if not (reading.label and is_whole) or reading.shows == Shows.ITS_OWN_TEXT:
        return False
    # The false label may have won the detection, as ISO-8859-1 does on a page whose one letter is "ł".
    found = examine(reading.text, f"text/html; charset={usual}").detection
    return found.encoding == usual and not comparison.error_share(reading.text, usual)


def _risk_to_forms(reading: Reading) -> str | None:
    """The reason why a page with forms or frames keeps what it has, although its text reads otherwise."""
    if not reading.has_forms_or_frames:
        return None
    if reading.declared in reading.context.record.readings_under(reading.declared):
        # On a truly UTF-8 site, a windows-1252 article keeps its label: it loses only its accents, and its
        # search form works. One in windows-1251 would be unreadable, so it is corrected.
        visible = load_engine().visible_bytes(reading.body.data).replace(b" ", b"")
        is_unreadable = 2 * len(visible.translate(None, ASCII_BYTES)) > len(visible)
        is_worth_it = is_unreadable and reading.shows == Shows.ITS_OWN_TEXT
        return None if is_worth_it else "its site bears the label out, and its forms need it"
    if reading.shows == Shows.ITS_OWN_TEXT or reading.detection.method in ("header", "document"):
        return None  # Its template shows the encoding, or a second label names it: a true meta tag.
    return "that says too little of what its forms need"  # an English guest book with one Russian entry


def _ascii(reading: Reading) -> Verdict:
    """The label of an ASCII page still decides how its forms are sent."""
    if reading.body.stop != "end":
        return leave(f"ASCII so far, but {reading.why_not_whole}")
    if reading.has_template and reading.exchange.is_page:
        label = None if _may_inherit_a_declaration(reading) else reading.ignored_label  # such as "cp-1251"
        if label and ENCODINGS[label.encoding].in_browsers and ENCODINGS[label.encoding].keeps_ascii:
            return Verdict("labelled", label.encoding, "ASCII, so it follows its mistyped label")
        # A login form on a GBK site gets GBK. On a UTF-8 site it gets nothing: no browser defaults to UTF-8.
        usual = reading.usual if reading.context.parent_encoding in (None, reading.usual) else None
        # A frameset with no form gets none either, since a KOI8-R frame would inherit its windows-1251.
        is_frameset = reading.has_forms_or_frames and not markup.has_tag(reading.body.data, "form")
        if usual and ENCODINGS[usual].is_legacy and not is_frameset and _can_follow(reading, usual):
            return Verdict("labelled", usual, "ASCII, so it follows its site")
        # A form in a frame would inherit the UTF-8 that we gave its page. Direct, it sends windows-1252.
        if reading.has_forms_or_frames and _label_of_ours(reading) == "UTF-8":
            return Verdict("labelled", BROWSER_DEFAULT, "ASCII, so it keeps the browser's default")
    return Verdict("untouched", "US-ASCII", "ASCII only")


def _unlabelled(reading: Reading, encoding: str) -> Verdict:
    reader, parent, usual = reading.exchange.reader, reading.context.parent_encoding, reading.usual
    if parent and reading.reads_alike_in(parent):  # "© 2004" under a windows-1251 page is windows-1251.
        encoding = parent
    elif usual and reading.reads_alike_in(usual):
        encoding = usual
    if encoding == "UTF-8" and _assumes_utf8(reading):  # an API's JSON
        return leave("it is read as UTF-8 anyway", encoding)
    follows_site = encoding == usual and _can_follow(reading, encoding)
    # A label would overrule `<script charset=…>`, which we cannot see, so a script must be sure.
    is_clear = reading.shows > Shows.A_HINT and (reader is not SCRIPT or reading.confidence >= SURE)
    may_inherit, ours = _may_inherit_a_declaration(reading), _label_of_ours(reading)
    if encoding == parent and reader is SCRIPT and (may_inherit or (ours and not is_clear)):
        return Verdict("untouched", encoding, "it inherits the right encoding")  # GBK under a GBK page
    may_be_like_parent = not (parent and comparison.error_share(reading.text, parent))
    if may_inherit and encoding != parent and may_be_like_parent and not (is_clear or follows_site):
        # A frame with one short word that reads best as Greek, under a page that declares KOI8-R.
        return leave("weak evidence, and it may inherit its page's label", encoding, "unsure")
    if not follows_site and (risk := _risk_to_forms(reading)):
        # An English guest book with one Russian entry is left to the browser, which never guesses UTF-8.
        # But as a frame it would inherit our label, so it gets what the browser would have guessed.
        guess = encoding if ENCODINGS[encoding].is_legacy else BROWSER_DEFAULT
        if ours not in (None, guess) and not _doubt(reading, guess, 0):
            return Verdict("labelled", guess, "it must not inherit the label that we gave its page", "unsure")
        return leave(f"it reads as {encoding}; {risk}", encoding, "unsure")
    can_break = reader is SCRIPT or reading.has_forms_or_frames  # A wrong label is more than ugly here.
    if doubt := _doubt(reading, encoding, LIKELY if can_break and not ours else 0):
        return leave(doubt, encoding, "unsure")
    if ignored := reading.ignored_label:  # a Russian page that says "cp-1251"
        is_suspect = ENCODINGS[ignored.encoding].in_browsers or ignored.encoding != encoding
        reason = f"browsers cannot use the {ignored.source}'s label"
        return Verdict("labelled", encoding, reason, "suspect" if is_suspect else None)
    flag: Flag | None = "unsure" if reading.confidence < LIKELY else None
    return Verdict("labelled", encoding, "no label in header or document", flag)  # a plain old GBK page


def _assumes_utf8(reading: Reading) -> bool:
    """Whether the reader takes UTF-8 anyway. A label would break Next.js, which compares Content-Types."""
    reader, kind, essence = reading.exchange.reader, reading.exchange.media.kind, reading.essence or ""
    if reader.assumes_utf8 or kind == "track":
        return not reading.context.to_utf8 or kind == "data"
    is_private_type = reader is CLIENT and "/x-" in essence
    return kind == "data" and (media_types.is_json(essence) or media_types.is_xml(essence) or is_private_type)


def _inherits(reading: Reading) -> bool:
    reader = reading.exchange.reader
    is_frame = reader.may_inherit and reading.exchange.media.kind == "page"
    return (reader is SCRIPT or is_frame) and not (reading.context.to_utf8 or ignores_labels(reading))


def _may_inherit_a_declaration(reading: Reading) -> bool:
    """Whether the browser may read it in an encoding that the author of its page declared."""
    parent = reading.context.parent
    return _inherits(reading) and (parent.may_be_declared if parent else reading.exchange.reader is SCRIPT)


def _label_of_ours(reading: Reading) -> str | None:
    """The label that we gave its page, if it may inherit that."""
    parent, exchange = reading.context.parent, reading.exchange
    if not parent or parent.may_be_declared or not _inherits(reading):
        return None
    # On plain HTTP, a page that has no frames can only have linked to this one.
    may_be_a_frame = parent.has_frames or b"sec-fetch-dest" in exchange.request_headers
    return parent.encoding if may_be_a_frame or not exchange.reader.navigates else None


def _doubt(reading: Reading, encoding: str, least_confidence: float) -> str | None:
    """The reason not to give this label, if there is one."""
    row = ENCODINGS[encoding]
    if row.recodes_ascii or _may_add_markup(reading, encoding):
        least_confidence = SURE
    elif not row.in_browsers:
        least_confidence = LIKELY
    needed = max(least_confidence, reading.context.min_confidence)
    if reading.body.stop == "unarrived" and not _has_sure_start(reading):
        return "it is slow, and its start is not sure"
    if reading.confidence < needed:
        return f"confidence is under {needed:g}"
    if reading.shows == Shows.A_HINT and _C1.search(decode_as(reading.text, encoding)):
        return f"its few characters include a control in {encoding}"
    return _danger(reading, encoding)


def _may_add_markup(reading: Reading, encoding: str) -> bool:
    """Whether the body is valid UTF-8 or ASCII, and this encoding may read its ASCII otherwise."""
    if not reading.found.may_be_utf8 or ENCODINGS[encoding].family in ("utf-8", "ascii", "single-byte"):
        return False
    return comparison.is_utf8(reading.body.data, may_be_cut=True)


def _danger(reading: Reading, encoding: str) -> str | None:
    """The reason why this label is unsafe. In ISO-2022-JP, a post's escape bytes can swallow a quote."""
    if reading.essence == "text/plain" or not _may_add_markup(reading, encoding):
        return None
    if reading.body.stop != "end":
        return f"{encoding} must be checked for added markup, but {reading.why_not_whole}"
    is_inert = markup_safety.stays_inert(reading.body.data, encoding)
    return None if is_inert else f"reading it as {encoding} could make markup of text"


def _has_sure_start(reading: Reading) -> bool:
    """Whether the start is enough for a label. A Japanese title is; "Café" may yet meet a meta tag."""
    if not (reading.essence and reading.encoding) or reading.shows <= Shows.A_HINT:
        return False
    if not ENCODINGS[reading.encoding].is_single_byte:
        return reading.confidence >= SURE
    is_past_any_meta_tag = reading.essence != "text/html" or reading.label or head_is_over(reading.body.data)
    return reading.found.sure_encoding == reading.encoding and bool(is_past_any_meta_tag)


def _patience(reading: Reading, verdict: Verdict) -> float:
    """Seconds for which the headers are held back while the body arrives, since they cannot be taken back."""
    exchange, context, data = reading.exchange, reading.context, reading.body.data
    if context.pin == LEAVE:
        return 0
    if context.to_utf8 and not (context.mode == "fill" and exchange.media.charset == "UTF-8"):
        return _UTF8_HOLD
    seconds = _HOLD
    if data and not needs_whole_body(reading, verdict):
        if reading.encoding is None or reading.detection.method == "bom":
            return 0
        if context.pin or (_has_sure_start(reading) and verdict.flag != "unsure"):
            if not ENCODINGS[reading.encoding].is_single_byte and len(data) > 3:  # past any byte order mark
                return 0
            seconds = _BRIEF_HOLD  # The rest may differ in a few letters, as KOI8-U does from KOI8-R.
    is_read_as_it_comes = _is_read_as_it_comes(reading)
    if (exchange.reader is SCRIPT and _label_of_ours(reading)) or not (data or is_read_as_it_comes):
        return _FREE_HOLD
    if is_read_as_it_comes or _is_likely_sound(reading):
        return _BRIEF_HOLD if b"content-length" in exchange.response_headers else _STREAM_HOLD
    return seconds


def _is_likely_sound(reading: Reading) -> bool:
    """Whether it is unlikely to need a label. A wait would delay it, and could change a browser's guess."""
    label, context = reading.label, reading.context
    if label and context.mode == "fill":
        return not _is_overlooked(reading, label)
    if context.reports_decision or reading.usual not in (None, reading.declared):
        return False
    if reading.declared == "UTF-8":  # Modern sites stream a page's shell long before its text.
        is_to_mend = context.mode == "mend" and would_mend(reading, "UTF-8")
        return reading.reads_alike_in("UTF-8") and not is_to_mend
    is_plain_english = context.record.entries == {RecordEntry(reading.declared, None)}
    return is_plain_english and not reading.shows and head_is_over(reading.body.data)


def _is_read_as_it_comes(reading: Reading) -> bool:
    """Whether a program, which may be waiting for each piece, asked for the response."""
    exchange = reading.exchange
    if exchange.reader is CLIENT:
        takes_anything = exchange.request_headers.get(b"accept") == b"*/*"
        return takes_anything and reading.essence not in (None, "text/html")
    if exchange.reader is FETCH:
        return reading.shows == Shows.NOTHING or reading.context.mode != "mend"
    return exchange.reader is DOWNLOAD
