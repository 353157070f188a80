"""The cards that show one page under each likely encoding."""

import re
from typing import NamedTuple

import unbake
from unbake._for_proxy import ENCODINGS, decode_as, html_syntax
from unbake_proxy._log.previews import KeptBody

_MAX_CARDS = 6
# Encodings tried in search of that many. The rest are too unlikely to be worth their time.
_MAX_TRIES = 20
# An encoding gets no card if it has this many more illegal sequences than the likeliest one.
_MORE_ERRORS = 2
_UNLIKELY = 0.001  # a probability
_TITLE_CHARACTERS = 120
_TEXT_CHARACTERS = 280
_LEAD_CHARACTERS = 30  # shown before the first character that matters
# Beautiful Soup takes seconds a megabyte, so it gets only this much markup for each card.
_MARKUP_CHARACTERS = 8_000

_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_NON_ASCII_TEXT = re.compile(r"(?:\A|>)[\x00-\x3b\x3d\x3f-\x7f]*+[^\x00-\x7f]")
_TITLE = re.compile(r"(?i)<title\b[^<>]*+>[^<]{0,1000}")
_NOT_BODY_TEXT = re.compile(f"{html_syntax.HIDDEN}|{html_syntax.raw_text('title')}", html_syntax.FLAGS)
_BLOCK = re.compile(r"(?i)(?=</?(?:p|div|br|li|t[dhr]|d[dt]|h[1-6]|option|pre|description|summary|link)\b)")
# What Python's HTML parser rejects and browsers pass over: a marked section, and a number of endless digits.
_REJECTED = re.compile(r"<!\[(?!CDATA\[)[^<>]*+>?|&#\d{100,}")


class Card(NamedTuple):
    encoding: str
    probability: float
    title: str
    text: str


def cards(page: KeptBody, memory: unbake.SiteMemory, pinned: str | None = None) -> list[Card]:
    """One card for each likely encoding that gives a different text, the likeliest first."""
    decision = page.decision
    content_type = decision.type and decision.type + (f"; charset={decision.label}" if decision.label else "")
    rows = unbake.explain(page.body, content_type=content_type, url=page.url, memory=memory).rows
    probabilities = {name: row.probability for row in rows for name in (row.encoding, *row.same_text) if name}
    ranked = [row.encoding for row in rows if row.encoding] or ["UTF-8"]
    # Of the encodings that are all but ruled out, a user is likelier to need one that browsers have.
    ranked.sort(key=lambda name: probabilities.get(name, 0) < _UNLIKELY and not ENCODINGS[name].in_browsers)
    # These come first, so that they give their name to the encodings that read the same.
    named = [name for name in (pinned, decision.encoding, ranked[0], decision.declared) if name]
    most_errors = decode_as(page.body, ranked[0]).count("\ufffd") + _MORE_ERRORS
    found: list[Card] = []
    sources: set[str] = set()
    for encoding in list(dict.fromkeys([*named, *ranked]))[:_MAX_TRIES]:
        source = decode_as(page.body, encoding)
        if source in sources or (encoding not in named and source.count("\ufffd") > most_errors):
            continue
        sources.add(source)
        title, text = _title_and_text(source, page.is_markup)
        excerpt = _from_first_non_ascii(text)
        if encoding in named or (title, excerpt) not in {(card.title, card.text) for card in found}:
            found.append(Card(encoding, probabilities.get(encoding, 0), title, excerpt))
        if len(found) == _MAX_CARDS:
            break
    return sorted(found, key=lambda card: -card.probability)


def _title_and_text(source: str, is_markup: bool) -> tuple[str, str]:
    """The title, and the text from about where it stops being ASCII."""
    title = ""
    if is_markup:
        if found := _TITLE.search(source):
            title = _stripped(found[0] + "</title>")[:_TITLE_CHARACTERS]
        markup = _NOT_BODY_TEXT.sub("", source)
        run = _NON_ASCII_TEXT.search(markup)
        start = max(run.start() + run[0].startswith(">"), run.end() - _MARKUP_CHARACTERS // 2) if run else 0
        if run or not title.isascii() or source.isascii():
            return title, _stripped(markup[start : start + _MARKUP_CHARACTERS])
    # This is plain text, or a page whose only non-ASCII text is in scripts or attributes.
    start = max(_first_non_ascii(source) - 4 * _LEAD_CHARACTERS, 0)
    return title, " ".join(source[start : start + _MARKUP_CHARACTERS].split())


def _first_non_ascii(text: str) -> int:
    found = _NON_ASCII.search(text)
    return found.start() if found else 0


def _stripped(markup: str) -> str:
    from bs4 import BeautifulSoup  # slow to import, and most runs show no card

    # The opening tag keeps Beautiful Soup from warning that the text looks like a URL or like XML.
    soup = BeautifulSoup("<p>" + _BLOCK.sub(" ", _REJECTED.sub(" ", markup)), "html.parser")
    return " ".join(soup.get_text().split())


def _from_first_non_ascii(text: str) -> str:
    """With a few words before it."""
    place = _first_non_ascii(text)
    earliest = max(place - 2 * _LEAD_CHARACTERS, 0)
    start = text.rfind(" ", earliest, max(place - _LEAD_CHARACTERS, 0)) + 1 or earliest
    return text[start : start + _TEXT_CHARACTERS]
