"""Precedence: a BOM, then the header's or the document's label unless the bytes refute it, then the bytes."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from unbake._detection import priors
from unbake._detection.claims import MARKS, weigh
from unbake._detection.confidence import confidence_of
from unbake._detection.from_bytes import NOTHING_KNOWN, judge
from unbake._detection.priors import Hints
from unbake._detection.result import Detection
from unbake._detection.site_memory import SiteMemory, site_of
from unbake._detection.verdict import CERTAIN, Verdict
from unbake._methods.engine import RawSurvey, load_engine
from unbake._methods.model import BIT, load_model

if TYPE_CHECKING:
    from unbake._web.declarations import Declaration

Body = bytes | bytearray | memoryview

SURE = 0.99  # the confidence at which a page teaches its site's memory
REFERRER_BITS = 8  # a little more than a whole site, since a page is nearer
LOOK_ALIKE_GAP = 3 * BIT  # a page teaches nothing if an encoding this nearly as likely reads it the same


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
    survey = load_engine().survey(body)
    may_declare = survey[-1]
    if not (content_type or may_declare or memory or body.startswith(MARKS)):
        return Detection(body, judge(body, survey, hints), hints)

    labels = _declarations(body, content_type, may_declare)
    if memory and site:
        verdict, _, learned_encoding = weigh_on_site(body, survey, hints, labels, memory.counts(site))
        if learned_encoding:
            memory._learn(site, learned_encoding)
    else:
        verdict = weigh(body, survey, hints, labels)
    return Detection(body, verdict, hints, labels[0].encoding if labels else None)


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


def _declarations(body: bytes, content_type: str | None, may_declare: bool) -> "list[Declaration]":
    has_parameters = content_type and "charset" in content_type.lower()
    if not (has_parameters or may_declare):
        return []
    from unbake._web.declarations import document_declaration, header_declaration

    header = header_declaration(content_type) if has_parameters else None
    document = document_declaration(body, content_type) if may_declare else None
    found = [label for label in (header, document) if label]
    return sorted(found, key=lambda label: not label.honoured)


@lru_cache(maxsize=1024)
def _has_no_close_look_alike(encoding: int, language: int, members: int) -> bool:
    model = load_model()
    others = (other for other in range(members.bit_length()) if members >> other & 1 and other != encoding)
    limit = model.priors_of(encoding).get(language, 0) + LOOK_ALIKE_GAP
    return all(model.priors_of(other).get(language, CERTAIN) > limit for other in others)
