"""The one way into the detector. A BOM decides, then a label unless the bytes refute it, then the bytes."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from unbake._detection import priors
from unbake._detection.comparison import is_thin, reads_alike
from unbake._detection.confidence import CERTAIN
from unbake._detection.from_bytes import detect_bytes
from unbake._detection.label_check import check_labels
from unbake._detection.priors import NOTHING_KNOWN, Hints
from unbake._detection.result import Detection
from unbake._detection.site_memory import SiteMemory, site_of
from unbake._encodings.decoders import Bytes
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import Survey, load_engine
from unbake._methods.model import BIT, load_model
from unbake._web import media_types
from unbake._web.byte_order_marks import BOMS, bom_encoding

if TYPE_CHECKING:
    from unbake._web.declarations import Declaration

SURE = 0.99  # the confidence at which a page teaches its site's memory
REFERRER_BITS = 8  # the prior for the referring page's encoding: a little more than a whole site gives
# A Hungarian page may read the same in ISO-8859-2 and windows-1250. If the two priors are this close, the
# page does not show which its site uses, and teaches the memory nothing.
LOOK_ALIKE_GAP = 3 * BIT

# Binary formats whose start could pass for text. PDF, ar and Netpbm begin in ASCII, and any may be cut.
_SIGNATURES = (
    *(b"%PDF-", b"%FDF-", b"!<arch>\n", b"GIF87a", b"GIF89a", b"P5", b"P6"),
    *(b"\x89PNG\r", b"\xff\xd8\xff\xe0", b"PK\x03\x04", b"\x1f\x8b\x08"),
)
# Text may start with "GIF89a is…" or "P5 ". In a real file, a version or the picture's size follows.
_ONLY_A_NAME = (
    rb"%[PF]DF-(?!\d\.\d[ \t]*(?:[\r\n%]|\Z))"
    rb"|GIF8.a(?![^\0-\x08]{0,6}[\0-\x08])"
    rb"|P[56](?!\s(?:#.{0,200}\n){0,9}\d{1,6}\s\d{1,6}\s(?:255|65535)\s)"
)
_MARKED_STARTS = frozenset(mark[:2] for mark in (*BOMS, *_SIGNATURES))


class Keywords(TypedDict, total=False):
    """The keywords of `detect`, for the functions that pass them on to it."""

    content_type: str | None
    url: str | None
    language: str | None
    candidates: Iterable[str] | None
    memory: SiteMemory | None


class Examination(NamedTuple):
    """What `examine` found."""

    detection: Detection
    followed_label: "Declaration | None"  # the label that a browser decodes with
    ignored_label: "Declaration | None"  # where it follows none, the first label that it cannot use
    is_ascii: bool  # every byte is ASCII, and is read as that
    may_be_utf8: bool  # the surveyed part is UTF-8 or ASCII, apart from a last character that is cut
    sure_encoding: str | None  # if the body and its labels leave no doubt. None unless `counts` were given


def as_bytes(body: Bytes) -> bytes:
    if isinstance(body, str):
        raise TypeError("pass the undecoded bytes (such as response.content), not a str")
    if hasattr(body, "__fspath__"):
        raise TypeError("pass a file's bytes, not its path. To read a file as text, use unbake.open(path)")
    return body if type(body) is bytes else bytes(memoryview(body))


def detect(
    body: Bytes,
    *,
    content_type: str | None = None,
    url: str | None = None,
    language: str | None = None,
    candidates: Iterable[str] | None = None,
    memory: SiteMemory | None = None,
) -> Detection:
    """Find the encoding that gives the right text for a body, or for the start of one.

    A label in `content_type` or in the document wins unless the bytes refute it. The rest are hints, which
    settle close calls: the top-level domain of `url`, a BCP 47 `language`, the labels of likely
    `candidates`, and the `memory` of the URL's site, which also learns from a sure page.
    """
    if type(body) is not bytes:
        body = as_bytes(body)
    survey = load_engine().survey(body)
    has_hints = content_type or url or language or candidates
    if not (has_hints or survey.may_declare or body[:2] in _MARKED_STARTS):
        # `examine` would give the same answer, but would take a fifth longer on a short text such as a title.
        found = detect_bytes(body, survey, NOTHING_KNOWN)
        found._finish(body, NOTHING_KNOWN, None)
        return found
    site = site_of(url)
    hints = priors.gather(site, language, candidates)
    if not (memory and url and site):
        return examine(body, content_type, hints, survey=survey).detection
    counts = memory.counts(site)
    examined = examine(body, content_type, hints, counts, survey=survey)
    sure, essence = examined.sure_encoding, media_types.parse(content_type).essence
    # A page with only "©" and "»" may confirm a site's encoding or its own label, but teaches no new one.
    teaches = sure and (sure in counts or examined.followed_label or not is_thin(body, sure))
    if sure and teaches and media_types.speaks_for_its_site(None, essence, url):
        memory._learn(site, sure)
    return examined.detection


def examine(
    body: bytes,
    content_type: str | None = None,
    hints: Hints = NOTHING_KNOWN,
    counts: dict[str, int] | None = None,
    referrer: str | None = None,
    *,
    sniffed_type: str | None = None,
    survey: Survey | None = None,
) -> Examination:
    """Detect a body's encoding, for `detect` and for `plan`. It changes nothing.

    `counts` are the site's sure pages by encoding, and `referrer` is the referring page's encoding.
    `sniffed_type` stands in where the header names no type.
    """
    survey = survey or load_engine().survey(body)
    labels: tuple[Declaration, ...] = ()
    followed = ignored = sure = None
    if survey.may_declare or (content_type and "charset" in content_type.lower()):
        from unbake._web.declarations import find_labels  # slow to import, and many bodies have no label

        searched = body if survey.may_declare else b""
        labels, followed, ignored = find_labels(searched, content_type, sniffed_type or content_type)
    found = _by_precedence(body, content_type, survey, labels, hints)
    is_7_bit = not (survey.utf8_errors or survey.utf8_characters)

    if counts is not None:
        # This is taken before the site has a say. Else one wrong guess would go on confirming itself.
        sure = None if is_7_bit else _sure_encoding(found)
        expected = referrer or max(counts, key=counts.__getitem__, default=None)
        is_as_expected = expected == found.encoding and found.confidence >= SURE
        if expected and _was_ranked(found) and not is_as_expected:
            favoured = [*priors.site_bits(counts), *([(referrer, REFERRER_BITS)] if referrer else [])]
            on_site = _by_precedence(body, content_type, survey, labels, hints.favouring(favoured))
            encodings = found.encoding or "UTF-8", on_site.encoding or "UTF-8"
            # A sure KOI8-R page stays KOI8-R on a windows-1251 site. The site only settles doubts and ties.
            if found.confidence < SURE or reads_alike(body, *encodings):
                found = on_site

    found._finish(body, hints, labels[0].encoding if labels else None)
    is_ascii = is_7_bit and found.encoding is not None and ENCODINGS[found.encoding].keeps_ascii
    return Examination(found, followed, ignored, is_ascii, survey.utf8_errors <= 1, sure)


def _by_precedence(
    body: bytes, content_type: str | None, survey: Survey, labels: "tuple[Declaration, ...]", hints: Hints
) -> Detection:
    if body[:2] in _MARKED_STARTS:
        if encoding := bom_encoding(body):
            return Detection(encoding, "bom", CERTAIN, is_settled=True)
        if body.startswith(_SIGNATURES) and not re.match(_ONLY_A_NAME, body):
            return Detection(None, "binary", CERTAIN, is_settled=True)
    if labels:
        return check_labels(body, survey, hints, labels)
    # JSON is UTF-8 by its standard, even where its one odd character looks more like GBK.
    is_sound_utf8 = survey.utf8_characters and not (survey.utf8_errors or survey.has_controls)
    if is_sound_utf8 and content_type and media_types.is_json(media_types.parse(content_type).essence):
        return Detection("UTF-8", "coding-scheme", CERTAIN)
    return detect_bytes(body, survey, hints)


def _was_ranked(found: Detection) -> bool:
    """Whether the model chose among encodings. Only then may site memory change the answer."""
    return bool(found._answers) and found.method not in ("header", "document")


def _sure_encoding(found: Detection) -> str | None:
    if found.method == "bom" or found.confidence < SURE:
        return None
    if _was_ranked(found):
        _, encoding, language, members = found._answers[0]
        if _has_close_look_alike(encoding, language, members):
            return None
    return found.encoding


@lru_cache(maxsize=1024)
def _has_close_look_alike(encoding: int, language: int, members: int) -> bool:
    """`members` has a bit for each encoding that gives the same text."""
    model = load_model()
    others = (other for other in range(members.bit_length()) if members >> other & 1 and other != encoding)
    limit = model.priors_of(encoding).get(language, 0) + LOOK_ALIKE_GAP
    return any(model.priors_of(other).get(language, CERTAIN) <= limit for other in others)
