"""Prices, measures and quotations as each locale writes them, from the patterns in Unicode's CLDR."""

import math
import random
import re
from collections import defaultdict
from functools import cache
from xml.etree import ElementTree

from training import debian

EXAMPLES = 1500  # of each kind
FOREIGN_PRICES = 0.2  # the share that is in the world's currencies, not the locale's
_LOCALES = {"nb": "no", "zh-Hans": "zh", "zh-Hant": "zh_Hant"}
# What stands where a pattern has a number: whole numbers mostly, and the other forms that amounts take.
_AMOUNTS = {"N": 24, "N.N": 8, "N–N": 2, "N×N": 1, "N × N": 1, "±N": 0.5, "N±N": 0.5, "F": 2, "DF": 2}
_TYPED = str.maketrans("μ\u202f\u2009", "µ  ")  # what people type for CLDR's characters


@cache
def _files(folder: str) -> dict[str, bytes]:
    files = debian.text_files("unicode-cldr-core", f"*/common/{folder}/*.xml")
    return {name.rpartition("/")[2].removesuffix(".xml"): data for name, data in files}


def names(locale: str) -> str:
    """The locale's names for languages, countries, dates and the like."""
    return " ".join(ElementTree.fromstring(_files("main")[locale]).itertext())


@cache
def _spending(language: str | None) -> dict[str, float]:
    """How much the speakers of a language, or all people, earn in each currency."""
    data = ElementTree.fromstring(_files("supplemental")["supplementalData"])
    currencies = {region.get("iso3166"): region[0].attrib["iso4217"] for region in data.iter("region")}
    earned: dict[str, float] = defaultdict(float)
    for territory in data.iterfind("territoryInfo/territory"):
        percents = {
            each.get("type"): each.attrib["populationPercent"]
            for each in territory
            if "officialStatus" in each.attrib
        }
        percent = float(percents.get(language, 0)) if language else 100
        if currency := currencies.get(territory.get("type")):
            earned[currency] += percent * float(territory.attrib["gdp"])
    return earned


def _signs(language: str | None, share: float) -> dict[str, float]:
    """Each currency sign that is not ASCII, with its part of `share`."""
    root = ElementTree.fromstring(_files("main")["root"])
    signs: dict[str, float] = defaultdict(float)
    for currency in root.iter("currency"):
        sign = (currency[-1].text or " ")[-1]
        if sign > "~" and not sign.isalpha():
            signs[sign] += _spending(language).get(currency.attrib["type"], 0)
    total = math.fsum(signs.values()) or 1
    return {sign: share * earned / total for sign, earned in signs.items()}


def _amount(generator: random.Random) -> str:
    parts = {
        "N": lambda: str(int(10 ** generator.uniform(0, 3))),
        "D": lambda: generator.choice("12345"),
        "F": lambda: generator.choice("½½¼¾"),
    }
    (form,) = generator.choices(list(_AMOUNTS), list(_AMOUNTS.values()))
    return re.sub("[NDF]", lambda part: parts[part[0]](), form)


def examples(tag: str, words: list[str], generator: random.Random) -> str:
    locales = (_LOCALES.get(tag, tag), "root")
    trees = [ElementTree.fromstring(_files("main")[each]) for each in locales if each in _files("main")]

    def texts(path: str) -> list[str]:
        """The locale's own first, and then those that it inherits."""
        return [each.text.translate(_TYPED) for tree in trees for each in tree.iterfind(path) if each.text]

    def has_sign(text: str) -> bool:
        return any(char > "\xa0" and (char == "µ" or not char.isalpha()) for char in text)

    price = texts(".//currencyFormat[@type='standard']/pattern")
    price_pattern = next(each for each in price if "#" in each).partition(";")[0]
    signs, weights = zip(
        *_signs(tag, 1 - FOREIGN_PRICES).items(), *_signs(None, FOREIGN_PRICES).items(), strict=True
    )
    units = [each for each in texts(".//unitPattern") if has_sign(each)]
    quotes = [
        (texts(f".//{kind}Start")[0], texts(f".//{kind}End")[0])
        for kind in ("quotation", "alternateQuotation")
    ]
    lines = []
    for _ in range(EXAMPLES):
        # Some prices are written as in English, some signs stand alone, and few have a no-break space.
        pattern = generator.choices([price_pattern, "¤#", "¤"], [5, 3, 2])[0].replace(
            "\xa0", generator.choice(["\xa0", "", *"  "])
        )
        number = str(int(10 ** generator.uniform(0, 4)))
        lines.append(re.sub("[#0,.]+", number, pattern).replace("¤", generator.choices(signs, weights)[0]))
        lines.append(generator.choice(units).replace("{0}", _amount(generator)))
        lines.append(f"{_amount(generator)} {generator.choice(words)}")
        opening, closing = generator.choices(quotes, [4, 1])[0]
        first, last = generator.choices(words, k=2)
        lines.append(f"{opening}{generator.choice([first, first.capitalize()])} {last}{closing}")
    return "\n".join(lines)
