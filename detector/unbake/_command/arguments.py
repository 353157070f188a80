"""Options that several commands take."""

import argparse

from unbake._detection.filters import LanguageFilter, listed
from unbake._encodings.labels import require_encoding

# Below this, one answer in a hundred or more is wrong: too many to rewrite unseen.
_DEFAULT_MIN_CONFIDENCE = 0.99


def add_paths(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files or folders; - or none reads standard input"
    )


def add_min_confidence(parser: argparse.ArgumentParser, effect: str) -> None:
    parser.add_argument(
        "--min-confidence",
        type=_probability,
        default=_DEFAULT_MIN_CONFIDENCE,
        metavar="P",
        help=f"{effect} below this confidence (default: %(default)s)",
    )


def add_filters(parser: argparse.ArgumentParser) -> None:
    filters = parser.add_argument_group(
        "filters", "Each takes a list with commas. Text must pass all of them."
    )
    for option, about in (
        ("--language", "only text in one of these languages, such as zh or ru,uk"),
        ("--script", "only text that is at least half in these scripts, such as Han or Cyrillic"),
        ("--repertoire", "only text that one of these encodings can hold, such as GBK"),
    ):
        filters.add_argument(option, action="append", default=[], metavar="LIST", help=about)


def _probability(text: str) -> float:
    try:
        if 0 <= (value := float(text)) <= 1:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1, such as 0.9")


def add_hints(parser: argparse.ArgumentParser) -> None:
    hints = parser.add_argument_group("hints", "They settle close calls, and never beat clear evidence.")
    hints.add_argument(
        "--content-type", metavar="VALUE", help="the HTTP header (default: by the file's suffix)"
    )
    hints.add_argument("--url", help="where the text came from")
    hints.add_argument("--expect-language", type=_language, metavar="TAG", help="its likely language")
    hints.add_argument(
        "--expect-encoding", type=_encodings, action="extend", metavar="LIST", help="its likely encodings"
    )


def encoding(label: str) -> str:
    try:
        return require_encoding(label)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from None


def _encodings(labels: str) -> list[str]:
    return [encoding(label) for label in listed([labels])]


def _language(tag: str) -> str:
    try:
        LanguageFilter([tag])
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from None
    return tag
