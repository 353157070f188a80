"""What mending repairs, what it changes and what it costs: `python -m benchmarks.mend CORPUS`."""

import argparse
import html
import itertools
import json
import random
import re
import statistics
import time
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from html.entities import codepoint2name
from pathlib import Path
from typing import NamedTuple, TypeVar

import unbake
from benchmarks import corpus, tables
from unbake._mend import looks_garbled, mend_page

Choice = TypeVar("Choice")

SETS = ("pages", "wild", "sparse", "classic", "sentences", "titles", "wild-2", "code-pages")
REPORTED_SETS = ("reports", "reports-2", "reports-3", "reports-4", "ftfy")
PARTS = ("reports", "faults", "pages", "sound", "speed")
SHOWN_CHARACTERS = 40
MEGABYTE = 1_000_000
LATIN_SIBLINGS = ("cp1250", "iso8859-2", "cp1254", "cp1257", "iso8859-13", "iso8859-4", "iso8859-16")
# Encodings that the visitors of one site might have used.
NEIGHBOURS = (
    ("cp1251", "koi8-r", "cp866", "iso8859-5", "koi8-u"),
    ("gb18030", "cp950"),
    ("cp932", "euc_jp"),
    ("cp1250", "iso8859-2"),
)


class Sentence(NamedTuple):
    text: str
    codec: str  # a legacy one
    neighbour: str  # another sentence of the same language, which the same codec can write

    @property
    def data(self) -> bytes:
        return self.text.encode(self.codec)

    @property
    def is_latin(self) -> bool:
        return 2 * len(self.text.encode("ascii", "ignore")) > len(self.text)


# A body and the text that it should give. It may raise UnicodeError, or give None, where it does not apply.
Fault = Callable[[Sentence], tuple[bytes, str] | None]


def text_of(case: corpus.Case) -> str:
    return corpus.rendered(case.body, case.encoding or "utf-8")


def misread(data: bytes, codec: str) -> str:
    """As Windows does it, which passes on the bytes that windows-1252 lacks."""
    if codec == "cp1252":
        return "".join(bytes([byte]).decode(codec, "ignore") or chr(byte) for byte in data)
    return data.decode(codec)


def alone(garbled: str, sentence: Sentence) -> tuple[bytes, str] | None:
    return None if garbled == sentence.text else (garbled.encode(), sentence.text)


def after_a_sound_line(data: bytes, sentence: Sentence, gap: str = "\n") -> tuple[bytes, str]:
    return (sentence.neighbour + gap).encode() + data, sentence.neighbour + gap + sentence.text


def utf8_read_as(codecs: str, sentence: Sentence) -> tuple[bytes, str] | None:
    return alone(misread(sentence.text.encode(), pick(codecs.split(), sentence)), sentence)


def script_read_as(codecs: str, sentence: Sentence) -> tuple[bytes, str] | None:
    return (
        None if sentence.is_latin else alone(misread(sentence.data, pick(codecs.split(), sentence)), sentence)
    )


def latin_sibling(sentence: Sentence, lines: int) -> tuple[bytes, str] | None:
    text = "\n".join([sentence.text, sentence.neighbour][:lines])
    garbled = misread(text.encode(sentence.codec), "cp1252")
    return (garbled.encode(), text) if sentence.codec in LATIN_SIBLINGS and garbled != text else None


def as_references(sentence: Sentence) -> tuple[bytes, str] | None:
    data = sentence.text.encode() if sentence.is_latin else sentence.data
    names = pick([codepoint2name, {}], sentence)
    written = (chr(byte) if byte < 0x80 else f"&{names.get(byte, f'#{byte}')};" for byte in data)
    return "".join(written).encode(), sentence.text


def two_legacy_encodings(sentence: Sentence) -> tuple[bytes, str] | None:
    others = [
        each for group in NEIGHBOURS if sentence.codec in group for each in group if each != sentence.codec
    ]
    if not others:
        return None
    text = f"{sentence.neighbour}\n{sentence.text}"
    body = sentence.neighbour.encode(pick(others, sentence)) + b"\n" + sentence.data
    return (
        None
        if any(body.decode(each, "replace") == text for each in [*others, sentence.codec])
        else (body, text)
    )


def cesu8(sentence: Sentence) -> tuple[bytes, str]:
    low = len(sentence.text) % 64
    pair = f"\ud83d{chr(0xDE00 + low)}".encode(errors="surrogatepass")
    return sentence.text.encode() + b" " + pair, f"{sentence.text} {chr(0x1F600 + low)}"


def with_punctuation(sentence: Sentence, marks: str, gap: str = "") -> str:
    """The sentence with its second word between two marks."""
    first, second, rest = [*sentence.text.split(" ", 2), "", ""][:3]
    return f"{first} {marks[0]}{second}{gap}{marks[1]} {rest}"


def controls(sentence: Sentence) -> tuple[bytes, str]:
    text = with_punctuation(sentence, pick(["“”", "„“", "‘’", "–…"], sentence))
    return text.encode("cp1252").decode("latin-1").encode(), text


def lost_a0(sentence: Sentence) -> tuple[bytes, str] | None:
    garbled = misread(
        sentence.text.encode(), "cp1252" if sentence.is_latin else pick(["cp1252", "cp1251"], sentence)
    )
    return (garbled.replace("\xa0", " ").encode(), sentence.text) if "\xa0" in garbled else None


def then_changed(change: Callable[[str], str], sentence: Sentence) -> tuple[bytes, str] | None:
    garbled = misread(sentence.text.encode(), "cp1252")
    return None if change(garbled) == garbled else alone(change(garbled), sentence)


def as_json_escapes(sentence: Sentence) -> tuple[bytes, str]:
    return json.dumps(sentence.text.encode().decode("latin-1")).encode(), json.dumps(
        sentence.text, ensure_ascii=False
    )


def utf16_tail(sentence: Sentence) -> tuple[bytes, str]:
    head, tail = sentence.neighbour + pick(["\n", "\r\n"], sentence), sentence.text + "\r\n"
    return head.encode() + tail.encode("utf-16-le"), head + tail


def short_name(sentence: Sentence) -> tuple[bytes, str] | None:
    words = re.findall(
        r"\b[^\W\0-\u036f]{4,6}\b" if " " in sentence.text else r"[^\W\0-\u036f]{3}", sentence.text
    )
    name = words[0].title() if words else ""
    return (misread(name.encode(sentence.codec), "latin-1").encode(), name) if name else None


def pick(choices: list[Choice], sentence: Sentence) -> Choice:
    return random.Random(sentence.text).choice(choices)


FAULTS: dict[str, Fault] = {
    "A legacy line after one in UTF-8": lambda each: after_a_sound_line(each.data, each),
    "The same, on one line": lambda each: after_a_sound_line(each.data, each, " "),
    "Lines in two legacy encodings": two_legacy_encodings,
    "A UTF-8 BOM before legacy text": lambda each: (b"\xef\xbb\xbf" + each.data, each.text),
    "UTF-8 read as Latin-1": partial(utf8_read_as, "cp1252 latin-1"),
    "The same, after a sound line": lambda each: after_a_sound_line(
        misread(each.text.encode(), "latin-1").encode(), each
    ),
    "The same, on the sound line": lambda each: after_a_sound_line(
        misread(each.text.encode(), "cp1252").encode(), each, " "
    ),
    "UTF-8 read as Latin-1 twice": lambda each: alone(
        misread(misread(each.text.encode(), "cp1252").encode(), "cp1252"), each
    ),
    "UTF-8 read as another code page": partial(
        utf8_read_as, "cp1250 cp1251 cp1254 cp1257 cp437 cp850 cp866 koi8-r mac-roman iso8859-2"
    ),
    "UTF-8 read as GBK, Big5, Shift_JIS or EUC-KR": partial(utf8_read_as, "gbk cp950 cp932 cp949"),
    "Another script read as Latin-1": partial(script_read_as, "cp1252 latin-1"),
    "Another script read as Latin-1, after a sound line": lambda each: (
        None if each.is_latin else after_a_sound_line(misread(each.data, "latin-1").encode(), each)
    ),
    "Another script read as another code page": partial(
        script_read_as, "cp850 cp437 cp1251 cp866 koi8-r mac-roman gbk"
    ),
    "A Latin code page read as windows-1252": partial(latin_sibling, lines=1),
    "The same, two sentences": partial(latin_sibling, lines=2),
    "References that are bytes": as_references,
    "A CESU-8 emoji": cesu8,
    "windows-1252 read as Latin-1": controls,
    "UTF-8 read as a code page, with A0 lost": lost_a0,
    "UTF-8 read as windows-1252, undefined bytes dropped": partial(
        then_changed, partial(re.sub, "[\x80-\x9f]", "")
    ),
    "The same, but quotes straightened": partial(
        then_changed, lambda text: re.sub("[‘’‚]", "'", re.sub("[“”„]", '"', text))
    ),
    "The same, but normalized to NFKC": partial(then_changed, partial(unicodedata.normalize, "NFKC")),
    "UTF-8 bytes as JSON escapes": as_json_escapes,
    "A UTF-16 tail": utf16_tail,
    "UTF-7": lambda each: (each.text.encode("utf-7"), each.text),
    "One short word read as Latin-1": short_name,
}


FAULTS_IN_PAGES = (
    "A legacy line after one in UTF-8",
    "UTF-8 read as Latin-1",
    "Another script read as Latin-1",
    "A Latin code page read as windows-1252",
)


def sentences_of(cases: list[corpus.Case]) -> list[Sentence]:
    def kind(case: corpus.Case) -> tuple[str, str]:
        return case.language or "", corpus.codec_of(case.encoding or "")

    legacy = [case for case in cases if case.encoding != "utf-8" and not case.body.isascii()]
    return [
        Sentence(text_of(first), codec, text_of(second))
        for (_, codec), group in itertools.groupby(sorted(legacy, key=kind), kind)
        for first, second in zip(group, group, strict=False)
    ]


def made(fault: Fault, sentences: list[Sentence]) -> Iterator[tuple[bytes, str]]:
    for sentence in sentences:
        try:
            if case := fault(sentence):
                yield case
        except UnicodeError:
            continue


def report_faults(sentences: list[Sentence]) -> None:
    outcomes = {
        name: [
            (mended == text, mended != text and mended != unbake.decode(body))
            for body, text in made(fault, sentences)
            for mended in [unbake.decode(body, mend=True)]
        ]
        for name, fault in FAULTS.items()
    }
    outcomes["All"] = [each for results in outcomes.values() for each in results]
    rows = [
        (name, len(results), *map(tables.percent, zip(*results, strict=True)))
        for name, results in outcomes.items()
    ]
    tables.show(
        "Faults made from sentences", ("Fault", "Cases", "Right, %", "Changed but not right, %"), rows
    )


def report_pages(pages: list[corpus.Case], sentences: list[Sentence]) -> None:
    """One faulty paragraph, in any language, at the end of a real page."""
    chance = random.Random(0)
    sound = [page for case in pages if not mend_page(page := text_of(case).encode(), "UTF-8", is_markup=True)]
    rows = []
    for name in FAULTS_IN_PAGES:
        shuffled = chance.sample(sentences, len(sentences))
        faults = ((body, text) for body, text in made(FAULTS[name], shuffled) if "<" not in text)
        results = []
        for page, (body, text) in zip(sound, faults, strict=False):
            mended = mend_page(page + b"<p>" + body, "UTF-8", is_markup=True) or page
            results.append((mended.endswith(text.encode()), not mended.startswith(page)))
        rows.append((name, len(results), *map(tables.percent, zip(*results, strict=True))))
    tables.show("One fault added to a real page", ("Fault", "Pages", "Right, %", "Rest changed, %"), rows)


def is_mended_right(case: corpus.Case) -> bool:
    """The right `text` may be the text as it stands."""
    readers: dict[str, Callable[[str], object]] = {"json": json.loads, "unescaped": html.unescape}
    read = readers.get(case.fields.get("compare", ""), str)
    mended = unbake.decode(case.body, content_type=case.fields.get("content_type"), mend=True)
    if "text" not in case.fields:
        return all(part in mended for part in case.fields["text_contains"])
    return read(mended) == read(case.fields["text"])


def cases_for_mending(name: str, cases: list[corpus.Case]) -> list[corpus.Case]:
    return [
        case
        for case in cases
        if name == "ftfy" or case.fields.get("repair") or case.fields.get("level") == "mend"
    ]


def report_reports(sets: dict[str, list[corpus.Case]]) -> None:
    rows = []
    for name in REPORTED_SETS:
        if cases := cases_for_mending(name, sets.get(name, [])):
            missed = [case.id for case in cases if not is_mended_right(case)]
            rows.append((name, len(cases), len(cases) - len(missed)))
            if missed:
                print(f"Missed in {name}:", *missed)
    tables.show("Reported faults", ("Set", "Cases", "Right"), rows)


def lookalikes(sentences: list[Sentence]) -> list[str]:
    """Sound texts that chance could make valid UTF-8: a last letter before a mark, and lone symbols."""
    texts = []
    for each in sentences:
        if words := re.findall(r"\w*[^\W\0-\xbf]\b" if each.is_latin else r"\b\w{1,4}\b", each.text):
            word = pick(words, each)
            form = pick(["“{}”", "«{}»", "„{}“", "{}…", "{}’s", "{}®", "{}™", "{}²", "{}\xa0!", "{}—"], each)
            texts += [form.format(word.upper()), form.format(word), each.text.upper()]
    symbols = (chr(code) for code in range(0xA1, 0x100))
    return texts + [
        form.format(each) for each in symbols for form in ("Type “{}” here", "the «{}» key", "5{}…")
    ]


def changes(cases: list[corpus.Case]) -> Iterator[tuple[str, str, str]]:
    """The first change to each text, in its own encoding or else in UTF-8, for a reader to judge."""
    for case in cases:
        for body in (case.body, text_of(case).encode()):
            plain, mended = unbake.decode(body), unbake.decode(body, mend=True)
            if plain != mended:
                pairs = enumerate(itertools.zip_longest(plain, mended))
                start = max(0, next(place for place, (old, new) in pairs if old != new) - 10)
                shown = slice(start, start + SHOWN_CHARACTERS)
                yield case.id, repr(plain[shown]), repr(mended[shown])
                break


def report_sound(sets: dict[str, list[corpus.Case]], sentences: list[Sentence]) -> None:
    tricky = lookalikes(sentences)
    label = "text/plain; charset=utf-8"
    harmed = [text for text in tricky if unbake.decode(text.encode(), content_type=label, mend=True) != text]
    print(f"\nChanged: {len(harmed)} of {len(tricky):,} lookalikes", *harmed, sep="\n")
    texts = [case for name in SETS for case in sets.get(name, []) if case.encoding]
    changed = list(changes(texts))
    tables.show(f"Changed: {len(changed)} of {len(texts):,} texts", ("Case", "Before", "After"), changed)


SPOILERS: dict[str, Callable[[str, str, int], bytes]] = {
    "Sound": lambda line, codec, place: line.encode(),
    "UTF-8 read as Latin-1": lambda line, codec, place: line.encode().decode("latin-1").encode(),
    "Every other line legacy": lambda line, codec, place: line.encode(codec if place % 2 else "utf-8"),
    "Legacy read as Latin-1": lambda line, codec, place: line.encode(codec).decode("latin-1").encode(),
}


def cpu_seconds(call: Callable[[], object]) -> float:
    start = time.thread_time()
    call()
    return time.thread_time() - start


def report_speed(pages: list[corpus.Case], sentences: list[Sentence]) -> None:
    known = [(case.body, unbake.detect(case.body).encoding or "UTF-8") for case in pages]
    sound = [page for page in known if mend_page(*page, is_markup=True) is None]
    rows = []
    for call in (looks_garbled, mend_page):
        times = [1000 * cpu_seconds(partial(call, *page, is_markup=True)) for page in sound]
        figures = statistics.median(times), statistics.mean(times), statistics.quantiles(times, n=10)[-1]
        rows.append((f"`{call.__name__}`", len(sound), *(f"{each:.3f}" for each in figures)))
    tables.show("Clearing a sound page, ms of CPU", ("Call", "Pages", "Median", "Mean", "90%"), rows)

    flagged = [looks_garbled(*page, is_markup=True) for page in sound]
    print(f"\n{sum(flagged)} of those pages look garbled.")

    costs = []
    for codec, language in (("cp1250", "Central European"), ("cp1251", "Cyrillic"), ("gb18030", "Chinese")):
        lines = long_text([each for each in sentences if each.codec == codec])
        seconds = []
        for spoil in SPOILERS.values():
            body = b"".join(spoil(line, codec, place) for place, line in enumerate(lines))[:MEGABYTE]
            seconds.append(cpu_seconds(partial(mend_page, body, "UTF-8", is_markup=True)))
        costs.append((language, *(f"{each:.3f}" for each in seconds)))
    tables.show("A megabyte of paragraphs, no two alike, s of CPU", ("Text", *SPOILERS), costs)


def long_text(sentences: list[Sentence]) -> list[str]:
    chance = random.Random(0)
    texts = [each.text for each in sentences if "<" not in each.text]
    return [f"<p>{chance.choice(texts)} {place}</p>\n" for place in range(MEGABYTE // 40)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of labelled sets")
    parser.add_argument("--only", choices=PARTS, action="append", help="one part; may be repeated")
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="take every Nth case, for a quick look"
    )
    parser.add_argument(
        "--write", type=Path, metavar="PAGE", help="put the tables into this page of the docs"
    )
    arguments = parser.parse_args()
    parts = arguments.only or PARTS
    sets = {
        name: corpus.load(path)
        for name in SETS + REPORTED_SETS
        for path in arguments.corpus.glob(f"{name}.jsonl*")
    }
    if not sets:
        parser.error(f"{arguments.corpus} holds none of {', '.join(SETS)}")
    sentences = sentences_of(sets.get("sentences", []))
    if "reports" in parts:
        report_reports(sets)
    if "faults" in parts and sentences:
        report_faults(sentences[:: arguments.every])
    if "pages" in parts and sentences and "pages" in sets:
        report_pages(sets["pages"][:: arguments.every], sentences)
    if "sound" in parts:
        report_sound(
            {name: cases[:: arguments.every] for name, cases in sets.items()}, sentences[:: arguments.every]
        )
    if "speed" in parts and sentences and "pages" in sets:
        report_speed(sets["pages"][:: arguments.every], sentences)
    if arguments.write:
        tables.write_into(arguments.write)


if __name__ == "__main__":
    main()
