"""The model file, mapped into memory and used in place.

A cost is -log2 of a probability, in eighths of a bit. Every method adds to this one scale.
"""

import json
import mmap
import os.path
from functools import cache
from struct import iter_unpack
from typing import NamedTuple

MODEL_PATH = os.path.join(os.path.dirname(os.path.dirname(__file__)), "data", "model.bin")  # noqa: PTH118, PTH120 (pathlib is slow to import)
MAGIC = b"unbake model 3\n"

# detector/kernel/kernel.h repeats these.
BIT = 8
MAX_ENCODINGS = 128
MAX_LANGUAGES = 128
UTF8 = 0  # its place among the encodings
NOT_UTF8, DAMAGED_UTF8, SOUND_UTF8 = range(3)  # what a ranking is told of the body
PLANE_SIZE = 0x10000
BYTE_CLASS_COUNT = 160  # the 128 high bytes, and 32 classes of ASCII
SHAPE_COUNT = 32  # detector/training/characters.py names them all
EDGE_SHAPE, IDEOGRAPH_SHAPE, DIGIT_SHAPE, DAMAGE_SHAPE = 0, 6, 7, 8
SYMBOL_SHAPE, CJK_MARK_SHAPE, FIRST_DRAWING_SHAPE = 9, 10, 24
LETTER_SHAPES = range(1, IDEOGRAPH_SHAPE + 1)
ASCII_SYMBOLS = 27  # the edge of a word, and the letters
NON_LETTER_SYMBOL, FOREIGN_SYMBOL = 0, 1  # every alphabet starts with these
LEXICON_BUCKETS = 0x10000
SOFT_MIN_SIZE = 64
# A state machine's entry is a character or, in the range of the surrogates, its next state.
FIRST_STATE, LAST_STATE = 0xD800, 0xDFFF
# Stand-ins: for a character past the first plane, an illegal sequence, and a character cut off by the end.
ASTRAL, ILLEGAL, CUT = 0xFFFC, 0xFFFD, 0xFFFF


class Tables(NamedTuple):
    """The file's sections, in the order that the kernel takes them. Numbers are little-endian."""

    encoding_records: memoryview  # an EncodingRecord each
    priors: memoryview  # pairs of a language and its cost in some encoding
    states: memoryview  # [state][byte]
    byte_classes: memoryview  # [byte]
    pairs: memoryview  # [byte class][byte class][encoding]: cost
    language_records: memoryview  # a LanguageRecord each
    page_index: memoryview  # [character >> 8][language]: page
    pages: memoryview  # [page][character & 255]: symbol, with its cost given the symbol in the high byte
    triples: memoryview  # per language, [symbol][symbol][symbol]: cost
    ascii_triples: memoryview  # [letter][letter][letter][language]: the same for ASCII, in one row
    shapes: memoryview  # [character]
    shape_costs: memoryview  # [shape][shape][shape]
    folded: memoryview  # [character]: its lower case
    buckets: memoryview  # [hash >> 16]: where that bucket of the lexicon starts
    lexicon: memoryview  # (hash & 0xFFFF) << 16 | language << 8 | cost
    soft_min: memoryview  # [gap between two costs]: what adding their probabilities takes off the lower
    named_letters: memoryview  # for the kernel: a reference's name in 8 bytes, and its character in 4


_TWO_BYTE_TABLES = ("priors", "states", "page_index", "pages", "folded")
_FOUR_BYTE_TABLES = ("encoding_records", "language_records", "buckets", "lexicon")


class EncodingRecord(NamedTuple):
    start_state: int
    single_byte: int
    display: int  # not 0 if the same characters are displayed differently, as in visual Hebrew
    cost: int
    first_prior: int
    prior_count: int
    prior_count_with_references: int  # with references for the missing letters, it can hold more languages


class LanguageRecord(NamedTuple):
    first_triple: int
    symbol_count: int
    unlisted_cost: int  # for a word that is not in the lexicon


def row_width(count: int) -> int:
    """The rows of `pairs` and `ascii_triples` are padded to whole vectors."""
    return (count + 15) // 16 * 16


def _table(name: str, data: memoryview) -> memoryview:
    return data.cast("I" if name in _FOUR_BYTE_TABLES else "H" if name in _TWO_BYTE_TABLES else "B")


class Model:
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:  # noqa: PTH123
            if file.readline() != MAGIC:
                raise ValueError(f"{path} is not a model file that this version of unbake reads")
            header = json.loads(file.readline())
            header_bytes = file.tell()  # On Windows, mapping a file rewinds it.
            body = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))[header_bytes:]
        places = header["sections"]
        if any(start + size > len(body) for start, size in places.values()):
            raise ValueError(f"{path} is cut short; install unbake again")
        self.tables = tables = Tables(
            **{name: _table(name, body[at : at + size]) for name, (at, size) in places.items()}
        )
        self.encodings: list[str] = header["encodings"]
        self.languages: list[str] = header["languages"]
        self.commonest: dict[str, str] = header["commonest"]  # each CJK language's top 512 characters
        self.letter_costs: list[int] = header["letter_costs"]  # by language, in words that are not its own
        self.encoding_records = [EncodingRecord(*row) for row in iter_unpack("7I", tables.encoding_records)]
        self.language_records = [LanguageRecord(*row) for row in iter_unpack("3I", tables.language_records)]
        self.english = self.languages.index("en") if "en" in self.languages else 0
        self.encoding_numbers = {name: number for number, name in enumerate(self.encodings)}

    def priors_of(self, encoding: int, *, with_references: bool = False) -> dict[int, int]:
        """The cost of each language that is written in the encoding."""
        record = self.encoding_records[encoding]
        count = record.prior_count_with_references if with_references else record.prior_count
        pairs = self.tables.priors[2 * record.first_prior : 2 * (record.first_prior + count)]
        return dict(zip(pairs[::2], pairs[1::2], strict=True))


@cache
def load_model() -> Model:
    return Model(MODEL_PATH)
