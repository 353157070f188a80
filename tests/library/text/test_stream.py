from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import unbake
from library.bodies import bodies
from library.support import CHINESE, FRENCH, KOREAN, PAGES, RUSSIAN, html, sample
from unbake._text.stream import MOST_HELD, StreamDecoder


def streamed(chunks, content_type="text/html"):
    decoder = StreamDecoder(unbake.Detector(content_type=content_type), is_page="html" in str(content_type))
    return "".join(decoder.decode_all(chunks))


@given(
    st.sampled_from([b"", b"a b", b"\xff\xfe", b"\xef\xbb\xbf"]),
    bodies,
    st.integers(1, 12),
    st.lists(st.floats(0, 1), max_size=6),
    st.sampled_from([None, "text/html; charset=utf-8", "text/plain; charset=gbk"]),
)
def test_any_chunking_of_any_bytes_gives_one_text(opening, piece, repeats, places, content_type):
    body = opening + piece * repeats
    cuts = sorted({*range(60), len(body), *(int(place * len(body)) for place in places)})
    chunks = [body[start:end] for start, end in pairwise(cuts)]
    assert streamed(chunks, content_type) == streamed([body], content_type)


def decode_in_chunks(body, size):
    chunks = (body[start : start + size] for start in range(0, len(body), size))
    return streamed(chunks)


@pytest.mark.parametrize("size", [1, 7, 512])
def test_any_chunk_size_gives_the_same_text(size):
    bodies = {page["file"]: sample(page["file"]) for page in PAGES}
    bodies["late"] = html(f"<script>{'var a = ~b; ' * 3000}</script>").encode("cp1252")
    bodies["log"] = b"\x1b[32mok\x1b[0m\n" * 2000 + RUSSIAN.encode("koi8-r")
    assert [
        name for name, body in bodies.items() if decode_in_chunks(body, size) != unbake.decode(body)
    ] == []


@given(st.text(st.characters(codec="ascii", categories=["L", "N", "P", "S", "Zs"])), st.integers(1, 9))
def test_a_stream_loses_and_repeats_nothing(noise, size):
    text = f"{RUSSIAN}\n{noise}\n{RUSSIAN}{noise}"
    assert decode_in_chunks(text.encode(), size) == text


@pytest.mark.parametrize("codec", ["cp1253", "iso8859-7"])
def test_a_late_letter_parts_two_look_alike_encodings(codec):
    start = "Το τρένο φεύγει από την τρίτη αποβάθρα σε δέκα λεπτά, με στάσεις σε όλους τους σταθμούς.\n" * 20
    text = f"{start}Άνθρωποι περιμένουν στην Άρτα.\n"
    assert decode_in_chunks(text.encode(codec), 500) == text


@pytest.mark.parametrize("size", [1, 100])
@pytest.mark.parametrize(
    ("text", "codec"),
    [
        (f"你好，{CHINESE}\n" * 3, "utf-16-le"),
        (f"{FRENCH}\n" * 3, "utf-16-be"),
        (f"{FRENCH}\n" * 3, "utf-32"),
        (f"{FRENCH}\n" * 3, "utf-8-sig"),
        (f"    {FRENCH}\n" * 3, "cp500"),
        (f"{KOREAN}\n" * 3, "iso2022_kr"),
        (f"Notice\n{CHINESE}\n" * 3, "hz"),
        ("\x1b[1mok\x1b(B\n" * 3 + RUSSIAN, "koi8-r"),
    ],
    ids=lambda value: value[:10],
)
def test_streams_in_which_ascii_is_not_ascii(text, codec, size):
    assert decode_in_chunks(text.encode(codec), size) == text


def test_one_early_symbol_does_not_decide_a_page():
    body = "<p>Hello ☀\n".encode() + f"<p>{FRENCH}\n".encode("cp1252") * 9
    assert decode_in_chunks(body, 9) == unbake.decode(body)


def test_doubt_holds_only_so_much():
    decoder = StreamDecoder(unbake.Detector())
    assert decoder.feed(b"1 \xe8 \xf8\n") == "1 "
    assert len(decoder.feed(b"0" * 2 * MOST_HELD)) == 2 * MOST_HELD + 4
