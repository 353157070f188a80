"""A kept page under each likely encoding: the dashboard's cards."""

import re
import warnings
from typing import NamedTuple

import unbake
from unbake._for_proxy import decode_as
from unbake_proxy._log.previews import KeptBody

_MAX_READINGS = 6
# Encodings tried in search of that many. The rest are too unlikely to be worth their time.
_MAX_TRIES = 20
_TITLE_CHARACTERS = 120
_TEXT_CHARACTERS = 280
_LEAD_CHARACTERS = 30
# Beautiful Soup takes seconds a megabyte, so it gets only this much markup for each card.
_MARKUP_CHARACTERS = 8_000

_TELLING = re.compile(r"[^\x00-\x7f]")
_TELLING_TEXT = re.compile(r"(?:\A|>)[\x00-\x3b\x3d\x3f-\x7f]*+[^\x00-\x7f]")
_TITLE = re.compile(r"(?i)<title\b[^<>]*+>[^<]{0,1000}")
_UNSEEN = re.compile(r"(?is)<(script|style|title)\b.*?(?:</\1[^<>]*+>|\Z)|<!--.*?(?:-->|\Z)")
_BLOCK = re.compile(r"(?i)(?=</?(?:p|div|br|li|t[dhr]|d[dt]|h[1-6]|option|pre|description|summary|link)\b)")
# What Python's HTML parser rejects and browsers pass over: a marked section, and a number of endless digits.
_REJECTED = re.compile(r"<!\[(?!CDATA\[)[^<>]*+>?|&#\d{100,}")


class Reading(NamedTuple):
    encoding: str
    probability: float
    title: str
    text: str


def readings(page: KeptBody, memory: unbake.SiteMemory, pinned: str | None = None) -> list[Reading]:
    """The page under each leading candidate that gives another text, the likeliest first."""
    probabilities = _probabilities(page, memory)
    ranked = list(probabilities)
    # These always get a card, and give their name to the encodings that read the same.
    named = [name for name in (pinned, ranked[0], page.decision.declared) if name]
    cards: dict[tuple[str, str], Reading] = {}
    texts: list[str] = []
    flaws = decode_as(page.body, ranked[0]).count("\ufffd")
    seen: set[str] = set()
    for encoding in list(dict.fromkeys([*named, *ranked]))[:_MAX_TRIES]:
        source = decode_as(page.body, encoding)
        if source in seen or (encoding not in named and source.count("\ufffd") > flaws + 2):
            continue
        seen.add(source)
        title, text = _title_and_text(source, page.is_markup)
        telling = _TELLING.search(text)
        shown = title, _around(text, telling.start() if telling else 0)
        if shown in cards and text not in texts:  # Show where it parts from its nearest twin.
            shown = title, _around(text, max(_shared_length(text, other) for other in texts))
        if shown not in cards or encoding in named:
            key = shown if shown not in cards else (encoding, "")
            cards[key] = Reading(encoding, probabilities.get(encoding, 0), *shown)
            texts.append(text)
        if len(cards) == _MAX_READINGS:
            break
    return sorted(cards.values(), key=lambda card: -card.probability)


def _probabilities(page: KeptBody, memory: unbake.SiteMemory) -> dict[str, float]:
    """Best first, and in agreement with the decision that the log shows for the page."""
    decision = page.decision
    content_type = decision.type and decision.type + (f"; charset={decision.label}" if decision.label else "")
    rows = unbake.explain(page.body, content_type=content_type, url=page.url, memory=memory).rows
    found = {row.encoding: row.probability for row in rows if row.encoding}
    if decision.encoding is None or decision.confidence is None:
        return found or {"UTF-8": 0}
    found.pop(decision.encoding, None)
    share = (1 - decision.confidence) / max(sum(found.values()), 1 - decision.confidence, 1e-9)
    return {decision.encoding: decision.confidence} | {name: share * found[name] for name in found}


def _title_and_text(source: str, is_markup: bool) -> tuple[str, str]:
    title = ""
    if is_markup:
        if found := _TITLE.search(source):
            title = _stripped(found[0] + "</title>")[:_TITLE_CHARACTERS]
        markup = _UNSEEN.sub("", source)
        telling = _TELLING_TEXT.search(markup)
        start = telling.start() + telling[0].startswith(">") if telling else 0
        start = max(start, telling.end() - _MARKUP_CHARACTERS // 2) if telling else 0
        text = _stripped(markup[start : start + _MARKUP_CHARACTERS])
        # Otherwise all that tells the encodings apart is in scripts or attributes.
        if telling or not title.isascii() or source.isascii():
            return title, text
    telling = _TELLING.search(source)
    start = max(telling.start() - 4 * _LEAD_CHARACTERS, 0) if telling else 0
    return title, " ".join(source[start : start + _MARKUP_CHARACTERS].split())


def _stripped(markup: str) -> str:
    from bs4 import BeautifulSoup  # slow to import, and most runs show no card

    with warnings.catch_warnings(action="ignore"):  # about feeds, and text that looks like a file name
        soup = BeautifulSoup(_BLOCK.sub(" ", _REJECTED.sub(" ", markup)), "html.parser")
    return " ".join(soup.get_text().split())


def _shared_length(text: str, other: str) -> int:
    return next((place for place, (a, b) in enumerate(zip(text, other, strict=False)) if a != b), 0)


def _around(text: str, place: int) -> str:
    """The text from a few words before a place."""
    earliest = max(place - 2 * _LEAD_CHARACTERS, 0)
    start = text.rfind(" ", earliest, max(place - _LEAD_CHARACTERS, 0)) + 1 or earliest
    return text[start : start + _TEXT_CHARACTERS]
