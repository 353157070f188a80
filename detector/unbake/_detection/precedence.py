"""Precedence: a BOM, then the header's or the document's label unless the bytes refute it, then the bytes."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from unbake._detection import priors
from unbake._detection.claims import MARKS, weigh
from unbake._detection.comparison import is_thin
from unbake._detection.confidence import confidence_of
from unbake._detection.from_bytes import NOTHING_KNOWN
from unbake._detection.priors import Hints
from unbake._detection.result import Detection
from unbake._detection.site_memory import SiteMemory, site_of
from unbake._detection.verdict import CERTAIN, Verdict
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import RawSurvey, load_engine
from unbake._methods.model import BIT, load_model
from unbake._web import media_types

if TYPE_CHECKING:
    from unbake._web.declarations import Declaration

Body = bytes | bytearray | memoryview

SURE = 0.99  # the confidence at which a page teaches its site's memory
REFERRER_BITS = 8  # a little more than a whole site, since a page is nearer
LOOK_ALIKE_GAP = 3 * BIT  # a page teaches nothing if an encoding this nearly as likely reads it the same


class Examination(NamedTuple):
    """What `examine` found."""

    detection: Detection
    followed_label: "Declaration | None"  # the label that a browser decodes with
    ignored_label: "Declaration | None"  # where it follows none, the first label that it cannot use
    is_ascii: bool  # every byte is ASCII, and is read as that
    may_be_utf8: bool  # the part that was surveyed is UTF-8 or ASCII, but for a last character that is cut
    # These two are None unless the site's counts were given.
    sure_encoding: str | None  # the encoding, if the body and its labels leave no doubt of it
    learned_encoding: str | None  # what the site's memory may learn, if the response speaks for its site

    @property
    def has_bom(self) -> bool:
        return self.detection.method == "bom"


def as_bytes(body: Body) -> bytes:
    if isinstance(body, str):
        raise TypeError("pass the undecoded bytes (such as response.content), not a str")
    if hasattr(body, "__fspath__"):
        raise TypeError("pass a file's bytes, not its path. To read a file as text, use unbake.open(path)")
    return body if type(body) is bytes else bytes(memoryview(body))


def detect(
    body: Body,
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
    `candidates`, and the `memory` of the URL's site, which also learns from a sure result.
    """
    if type(body) is not bytes:
        body = as_bytes(body)
    site, hints = None, NOTHING_KNOWN
    if url or language or candidates:
        site = site_of(url)
        hints = priors.gather(site, language, candidates)
    if not (memory and site):
        return examine(body, content_type, hints).detection
    found = examine(body, content_type, hints, memory.counts(site))
    essence = media_types.parse(content_type).essence
    if found.learned_encoding and media_types.speaks_for_its_site(None, essence, url or ""):
        memory._learn(site, found.learned_encoding)
    return found.detection


def examine(
    body: bytes,
    content_type: str | None = None,
    hints: Hints = NOTHING_KNOWN,
    counts: dict[str, int] | None = None,
    referrer: str | None = None,
    *,
    sniffed_type: str | None = None,
) -> Examination:
    """The one way into the detector. It changes nothing.

    `counts` are the site's sure pages by encoding, and `referrer` is the referring page's encoding.
    `sniffed_type` stands in where the header names no type.
    """
    survey = load_engine().survey(body)
    characters, _, errors, _, has_controls, _, may_declare = survey
    labels: tuple[Declaration, ...] = ()
    followed = ignored = sure = learned = None
    if may_declare or (content_type and "charset" in content_type.lower()):
        from unbake._web.declarations import find_labels

        searched = body if may_declare else b""
        labels, followed, ignored = find_labels(searched, content_type, sniffed_type or content_type)
    is_utf8 = characters and not (errors or has_controls)
    if is_utf8 and content_type and not labels and _is_bare_json(body, content_type):
        verdict = Verdict("UTF-8", "coding-scheme", CERTAIN)
    elif counts is None:
        verdict = weigh(body, survey, hints, list(labels))
    else:
        verdict, _, sure = weigh_on_site(body, survey, hints, list(labels), counts, referrer)
        # A few symbols may confirm what is known of a site, but cannot teach it a new encoding.
        if sure and (sure in counts or followed or not is_thin(body, sure)):
            learned = sure
    is_ascii = (
        not (characters or errors)
        and verdict.encoding is not None
        and ENCODINGS[verdict.encoding].family not in ("escape", "wide", "ebcdic")
    )
    detection = Detection(body, verdict, hints, labels[0].encoding if labels else None)
    return tuple.__new__(Examination, (detection, followed, ignored, is_ascii, errors <= 1, sure, learned))


def _is_bare_json(body: bytes, content_type: str) -> bool:
    """JSON is UTF-8 by its standard, even where its one odd character looks more like GBK."""
    return media_types.is_json(media_types.parse(content_type).essence) and not body.startswith(MARKS)


def weigh_on_site(
    body: bytes,
    survey: RawSurvey,
    hints: Hints,
    labels: "list[Declaration]",
    counts: dict[str, int],
    referrer: str | None = None,
) -> tuple[Verdict, float, str | None]:
    """Given the encodings of the site and the referring page: the verdict, its confidence and its lesson."""
    verdict = weigh(body, survey, hints, labels)
    confidence = confidence_of(verdict)
    encoding, method, answers = verdict.encoding, verdict.method, verdict.answers
    is_open = answers and method not in ("header", "document")  # Memory never refutes a label.
    # Memory learns only from what was sure without it, so it cannot talk itself into a mistake.
    is_sure = confidence >= SURE and method != "bom" and (survey[0] or survey[2])
    learned_encoding = (
        encoding if is_sure and (not is_open or _has_no_close_look_alike(*answers[0][1:])) else None
    )
    expected = referrer or (max(counts, key=counts.__getitem__) if counts else None)
    if is_open and expected not in (None, learned_encoding):
        favoured = [*priors.site_bits(counts), *([(referrer, REFERRER_BITS)] if referrer else [])]
        verdict = weigh(body, survey, hints.favouring(favoured), labels)
        confidence = confidence_of(verdict)
    return verdict, confidence, learned_encoding


@lru_cache(maxsize=1024)
def _has_no_close_look_alike(encoding: int, language: int, members: int) -> bool:
    model = load_model()
    others = (other for other in range(members.bit_length()) if members >> other & 1 and other != encoding)
    limit = model.priors_of(encoding).get(language, 0) + LOOK_ALIKE_GAP
    return all(model.priors_of(other).get(language, CERTAIN) > limit for other in others)
