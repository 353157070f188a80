"""Turns what is known beside the bytes into priors. Each is a few bits, so clear evidence beats it."""

import math
from array import array
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from unbake._methods.model import BIT, MAX_ENCODINGS, MAX_LANGUAGES, UTF8, load_model

DOMAIN_BITS = 5  # a country's domain holds its own language some 30 times more often than the web does
LANGUAGE_BITS = 8
# An encoding that is favoured by n bits is 2**n times as likely as all others together, however rare it is.
CANDIDATE_BITS = 6
MAX_SITE_BITS = 7  # reached at four sure pages
LABEL_BITS = 10  # on real pages, a higher value keeps more false labels and no more true ones
DEFAULT_LABEL_BITS = 7  # for Latin-1 and UTF-8, which servers add by default, whatever the page is in
SIBLING_BITS = 2  # a false label often has the language right, as ISO-8859-7 has on windows-1253 text
USUAL_GAP = 2 * BIT  # a sibling is at least a quarter as common as its language's commonest encoding
SOUND_UTF8_BITS = 8  # short real UTF-8 is far commoner than legacy bytes that pass for it

NO_HINTS = bytes(2 * (MAX_ENCODINGS + MAX_LANGUAGES))

# Domains that are sold worldwide (.tv, .me, .io, .co) say nothing.
_DOMAINS = {
    "af": "za", "ar": "ae bh dz eg iq jo kw lb ma om qa sa sy tn ye", "be": "by xn--90ais",
    "bg": "bg xn--90ae", "bn": "bd", "ca": "ad cat", "cs": "cz", "cy": "cymru", "da": "dk",
    "de": "at ch de li", "el": "cy gr xn--qxam", "en": "au ca edu gov ie nz uk us za",
    "es": "ar bo cl cr cu ec es mx pe uy ve", "et": "ee", "eu": "eus", "fa": "ir", "fi": "fi", "fil": "ph",
    "fr": "be ca ch fr lu", "ga": "ie", "gl": "gal", "he": "il", "hi": "in", "hr": "ba hr rs", "hu": "hu",
    "hy": "am", "id": "id", "is": "is", "it": "ch it", "ja": "jp", "ka": "ge", "kk": "kz",
    "ko": "kr xn--3e0b707e", "lt": "lt", "lv": "lv", "mk": "mk", "ms": "my", "mt": "mt", "nb": "no",
    "nl": "be nl", "nn": "no", "pl": "pl", "pt": "br pt", "ro": "md ro",
    "ru": "by kg kz ru su tj ua uz xn--p1ai", "sk": "sk", "sl": "si", "sq": "al", "sr": "ba rs xn--90a3ac",
    "sv": "se", "sw": "ke tz", "tg": "tj", "th": "th xn--o3cw4h", "tr": "tr", "uk": "ua xn--j1amh",
    "ur": "pk", "vi": "vn", "zh-Hans": "cn sg xn--fiqs8s", "zh-Hant": "hk mo tw xn--kpry57d xn--j6w193g",
}  # fmt: skip
_LANGUAGE_ALIASES = {
    "no": "nb", "iw": "he", "in": "id", "tl": "fil", "bs": "hr", "sh": "hr", "sr-latn": "hr",
    "zh-cn": "zh-hans", "zh-sg": "zh-hans", "zh-tw": "zh-hant", "zh-hk": "zh-hant", "zh-mo": "zh-hant",
}  # fmt: skip


class Hints(NamedTuple):
    domain: str | None = None
    language: str | None = None
    favoured: tuple[tuple[str, int], ...] = ()  # encodings, with their bits

    def favouring(self, bits_by_encoding: Iterable[tuple[str, int]]) -> "Hints":
        return Hints(self.domain, self.language, (*self.favoured, *bits_by_encoding))

    def bits_for(self, encoding: str) -> int:
        if not self.favoured:
            return 0
        return max((bits for name, bits in self.favoured if name == encoding), default=0)


NOTHING_KNOWN = Hints()


@lru_cache(maxsize=1024)
def _of_place(site: str | None, language: str | None) -> Hints:
    domain = site.rpartition(":")[0].rpartition(".")[2] if site else None
    if domain and not domain.isascii():
        domain = "xn--" + domain.encode("punycode").decode()
    return Hints(domain, language) if domain or language else NOTHING_KNOWN


def gather(site: str | None, language: str | None, candidates: Iterable[str] | None) -> Hints:
    hints = _of_place(site, language)
    if candidates is None:
        return hints
    from unbake._encodings.labels import require_encoding

    labels = [candidates] if isinstance(candidates, str) else candidates
    return hints.favouring((require_encoding(label), CANDIDATE_BITS) for label in labels)


def site_bits(counts: dict[str, int]) -> list[tuple[str, int]]:
    total = sum(counts.values())
    most = min(MAX_SITE_BITS, 3 + total)
    return [(encoding, round(most + math.log2(count / total))) for encoding, count in counts.items()]


def label_bits(encoding: str) -> int:
    return DEFAULT_LABEL_BITS if encoding in ("windows-1252", "UTF-8") else LABEL_BITS


def siblings_of(label: str) -> list[str]:
    """The usual encodings of the label's main language: for ISO-8859-7, itself and windows-1253."""
    model = load_model()
    if not (number := model.encoding_numbers.get(label)):  # UTF-8, which is 0, has no main language.
        return []
    own = model.priors_of(number)
    language = min(own, key=own.__getitem__)
    costs = {name: model.priors_of(each).get(language) for name, each in model.encoding_numbers.items()}
    legacy = {name: cost for name, cost in costs.items() if cost is not None and name != "UTF-8"}
    return [name for name, cost in legacy.items() if cost <= min(legacy.values()) + USUAL_GAP]


def meant_languages(tag: str, known: list[str]) -> list[str]:
    """The known tags that a caller's tag covers, in any case: "zh" gives both scripts, "pt_BR" gives "pt"."""
    parts = tag.strip().lower().replace("_", "-").split("-")
    for prefix in ("-".join(parts[:2]), parts[0]):
        meant = _LANGUAGE_ALIASES.get(prefix, prefix)
        if found := [each for each in known if meant in (each.lower(), each.split("-")[0])]:
            return found
    return []


@lru_cache(maxsize=1024)
def costs_of(hints: Hints, is_sound_utf8: bool = False) -> bytes:
    """The hints as an engine takes them."""
    model = load_model()
    costs = array("h", NO_HINTS)
    named = meant_languages(hints.language, model.languages) if hints.language else []
    for number, tag in enumerate(model.languages):
        at_home = hints.domain in _DOMAINS.get(tag, "").split()
        costs[MAX_ENCODINGS + number] = -BIT * (LANGUAGE_BITS if tag in named else DOMAIN_BITS * at_home)
    for name, bits in hints.favoured:
        encoding = model.encoding_numbers.get("GBK" if name == "gb18030" else name)
        if encoding is not None:
            costs[encoding] = min(costs[encoding], -model.encoding_records[encoding].cost - BIT * bits)
    costs[UTF8] -= BIT * SOUND_UTF8_BITS * is_sound_utf8
    return costs.tobytes()
