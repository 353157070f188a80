import codecs
import functools
import io
import itertools
import platform
import random
import shutil
import subprocess

import pytest
import turbohtml.detect  # noqa: F401 (it registers the whatwg-* codecs)
from hypothesis import given
from hypothesis import strategies as st

from unbake._encodings.decoders import browser_codec, codec_for, decode_as
from unbake._encodings.table import ENCODINGS

MULTI_BYTE = ["gb18030", "Big5", "Shift_JIS", "EUC-JP", "EUC-KR"]
SINGLE_BYTE = [row.name for row in ENCODINGS.values() if row.in_browsers and row.is_single_byte]
# Bytes and sequences at which some decoder changes state or departs from Python's.
TRICKY = [
    bytes([byte])
    for byte in b"\0\n 09<@ABNO\\~{}!$()\x0e\x0f\x1b\x7f\x80\x81\x8e\x8f\xa0\xa1\xa2\xa3\xd8\xdc\xe3\xfe\xff"
]
TRICKY += map(
    bytes.fromhex, ["a241", "a3a0", "a1c1", "8fa2b7", "8135f437", "8431a437", "8130", "ada1", "877a", "8862"]
)
TRICKY += [
    b"\x1b$B",
    b"\x1b(B",
    b"\x1b(J",
    b"\x1b(I",
    b"\x1b$)A",
    b"\x1b$)C",
    b"\x1b$)G",
    b"\x1b$*H",
    b"\x1b$+J",
]
TRICKY += [b"\x1bN", b"~{", b"0!", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"]


def tricky_bodies(count):
    choose = random.Random(1)
    return [b"".join(choose.choices(TRICKY, k=choose.randrange(12))) for _ in range(count)]


def by_the_standard(body, encoding):
    return body.decode(f"whatwg-{encoding}")


@pytest.mark.parametrize("encoding", SINGLE_BYTE)
def test_every_byte_is_read_as_the_standard_says(encoding):
    assert decode_as(bytes(range(256)), encoding) == by_the_standard(bytes(range(256)), encoding)


@pytest.mark.parametrize("encoding", MULTI_BYTE)
def test_every_pair_is_read_as_the_standard_says(encoding):
    for lead in range(0x80, 0x100):
        body = b" ".join(bytes([lead, trail]) for trail in range(0x100))
        assert decode_as(body, encoding) == by_the_standard(body, encoding)


@pytest.mark.parametrize(
    ("encoding", "places"),
    [
        ("EUC-JP", [[0x8F], range(0xA0, 0x100), range(0x7F, 0x100)]),
        ("gb18030", [[0x81, 0x82, 0x83, 0x84, 0x90, 0xE3], b"0123456789", range(0x81, 0xFF), b"0123456789"]),
        ("ISO-2022-JP", [[0x1B], b"$", b"B", range(0x20, 0x80), range(0x20, 0x80)]),
    ],
)
def test_every_longer_code_is_read_as_the_standard_says(encoding, places):
    body = b" ".join(map(bytes, itertools.product(*places)))
    assert decode_as(body, encoding).split(" ") == by_the_standard(body, encoding).split(" ")


@pytest.mark.parametrize("encoding", [*MULTI_BYTE, "ISO-2022-JP"])
def test_damage_is_skipped_as_the_standard_says(encoding):
    for body in tricky_bodies(5000):
        assert decode_as(body, encoding) == by_the_standard(body, encoding), body


@pytest.mark.parametrize(
    ("body", "encoding", "text"),
    [
        (b"\x81\x80", "windows-1252", "\x81€"),
        (b"\x93", "US-ASCII", "“"),
        (b"\xae", "KOI8-U", "ў"),
        (b"\x80\xa6\xd9\x81<", "GBK", "€︐\ufffd<"),
        (b"\x87\x40\x87\x7a\xa3\xe1\xa1\x45\xa2\x41\xa1\xfe", "Big5", "䏰㡵€‧∕／"),
        (b"\xa4\xa2A\xa1\xfe", "Big5", "丐A／"),
        (b"\x87\x40\x82\xa0\xa0", "Shift_JIS", "①あ\ufffd"),
        (b"\xad\xa1\xf9\xa1\xa1\xc1~\x8f\xa2\xb7", "EUC-JP", "①纊～~～"),
        (b"\x8c\x63\xc9\xa1<", "EUC-KR", "똠\ufffd<"),
        (b"\x1b$B-!\x1b(I1\x1b(J\\\x1b(B\x1b(B", "ISO-2022-JP", "①ｱ¥\ufffd"),
        (b"\x1b$)C\x0eGQ\nplain", "ISO-2022-KR", "한\nplain"),
        (b"\xc4\xa1\xc4<", "EUC-TW", "一\ufffd<"),
        (b"~{VP~}", "HZ-GB-2312", "中"),
        (b"\xef\xbb\xbfa\xe4\xb8", "UTF-8", "a\ufffd"),
        (b"\xfe\xff\xd8\x00\x00a", "UTF-16BE", "\ufffda"),
        (b"\xff\xfe", "windows-1252", "ÿþ"),
    ],
)
def test_browser_readings(body, encoding, text):
    assert decode_as(body, encoding) == text
    assert decode_as(memoryview(bytearray(body)), encoding) == text


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_chunks_and_the_named_codec_give_the_same_text(encoding):
    for body in tricky_bodies(30 if ENCODINGS[encoding].is_single_byte else 1000):
        text = decode_as(body, encoding)
        assert body.decode(codec_for(body, encoding), "replace") == text, body
        for size in (1, 2, 5):
            chunks = [body[start : start + size] for start in range(0, len(body), size)]
            decoder = browser_codec(encoding).incrementaldecoder("replace")
            in_chunks = "".join(map(decoder.decode, chunks)) + decoder.decode(b"", final=True)
            assert in_chunks in (text, "\ufeff" + text), body


@given(st.binary(), st.sampled_from(list(ENCODINGS)))
def test_any_bytes_give_text_that_can_be_written_out(body, encoding):
    text = decode_as(body, encoding)
    assert text.encode().decode() == text


@pytest.mark.parametrize(
    ("body", "encoding", "codec"),
    [
        ("日本語①".encode("cp932"), "Shift_JIS", "cp932"),
        ("中文".encode("big5"), "Big5", "cp950"),
        (b"\x87\x40", "Big5", "unbake_big5"),
        (b"\x81", "windows-1252", "unbake_windows_1252"),
        (b"\xef\xbb\xbfa", "UTF-8", "utf-8-sig"),
        (b"\xc4\xa1", "EUC-TW", "euc_tw"),
    ],
)
def test_the_standard_codec_is_named_where_it_will_do(body, encoding, codec):
    assert codec_for(body, encoding) == codec
    assert body.decode(codec) == decode_as(body, encoding)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_python_takes_every_name_that_we_give(encoding):
    assert "plain".encode(encoding).decode(encoding) == "plain"


@pytest.mark.parametrize(
    ("codec", "body", "start"),
    [
        ("unbake_shift_jis", b"a\x82\xa0\xa0", 3),
        ("unbake_big5", b"a\xff", 1),
        ("unbake_windows_1253", b"a\xaa", 1),
        ("unbake_iso_2022_jp", b"\x1b$B0!)!", 5),
        ("euc_tw", b"\xc4\xa1\xfe\xfe", 2),
        ("iso2022_cn", b"a\xc4", 1),
    ],
)
def test_registered_codecs_honour_the_errors_argument(codec, body, start):
    with pytest.raises(UnicodeDecodeError) as raised:
        body.decode(codec)
    assert raised.value.start == start
    assert body.decode(codec, "ignore") == body[:start].decode(codec)
    assert "a😀".encode(codec, "xmlcharrefreplace") == b"a&#128512;"


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("unbake_big5", "中文䏰㡵€‧∕"),
        ("unbake_euc_jp", "日本①～"),
        ("unbake_gbk", "中文€ḿ︐"),
        ("iso2022_cn", "简體乂"),
    ],
)
def test_registered_codecs_work_on_files(codec, text):
    file = io.TextIOWrapper(io.BytesIO(), codec)
    file.write(f"{text}\n{text}")
    file.seek(0)
    assert file.read(1) == text[0]
    place = file.tell()
    assert file.read() == f"{text[1:]}\n{text}"
    file.seek(place)
    assert file.read(1) == text[1]


def test_unknown_codecs_stay_unknown():
    with pytest.raises(LookupError):
        codecs.lookup("unbake_klingon")


def iconv(data, source, target):
    """Convert with glibc, leaving out what it has no code for."""
    if platform.libc_ver()[0] != "glibc" or not shutil.which("iconv"):
        pytest.skip("needs the iconv of glibc")
    return subprocess.run(["iconv", "-c", "-f", source, "-t", target], input=data, capture_output=True).stdout


@functools.cache
def every_character_of(encoding):
    codes = (*range(0xA0, 0xD800), *range(0xF900, 0xFFF0), *range(0x20000, 0x30000))
    known = iconv(iconv("\n".join(map(chr, codes)).encode(), "UTF-8", encoding), encoding, "UTF-8")
    return [line for line in known.decode().split("\n") if line]


@pytest.mark.parametrize(
    ("encoding", "size"),
    [("VISCII", 134), ("EUC-TW", 55_000), ("ISO-2022-CN", 16_000), ("ISO-2022-KR", 8000)],
)
def test_we_read_every_character_that_iconv_writes(encoding, size):
    characters = every_character_of(encoding)
    assert len(characters) >= size
    body = iconv("\n".join(characters).encode(), "UTF-8", encoding)
    assert decode_as(body, encoding).split("\n") == characters


@pytest.mark.parametrize(
    ("encoding", "codec"), [("VISCII", "viscii"), ("EUC-TW", "euc_tw"), ("ISO-2022-CN", "iso2022_cn")]
)
def test_iconv_reads_every_common_character_that_we_write(encoding, codec):
    # Beyond these, CNS 11643 has ideographs with two codes, and iconv knows only one.
    common = {*every_character_of("ISO-2022-CN"), *every_character_of("VISCII")}
    characters = [character for character in every_character_of(encoding) if character in common]
    assert iconv("\n".join(characters).encode(codec), encoding, "UTF-8").decode().split("\n") == characters


def test_iso_2022_cn_changes_sets_within_a_line():
    text = "a 简體简乂體 简\n體乂"
    assert iconv(text.encode(), "UTF-8", "ISO-2022-CN").decode("iso2022_cn") == text
    assert iconv(text.encode("iso2022_cn"), "ISO-2022-CN", "UTF-8").decode() == text


@pytest.mark.parametrize("encoding", [*MULTI_BYTE, "EUC-TW", "ISO-2022-JP", "ISO-2022-KR", "ISO-2022-CN"])
def test_a_long_damaged_body_reads_the_same_in_steps(encoding, monkeypatch):
    turns = [b'a\\~ \x1b$B0!0"\x1b(B', b"~\x1b$@0!\x1b(J", b'\x0e0! 0"\x0f', b"b\n\x0e)!\x0f", b"\xa4\xa2"]
    choose = random.Random(2)
    monkeypatch.setattr("unbake._encodings.decoders.STEP", 700)
    for pieces in (TRICKY, TRICKY + 40 * turns, [each for each in TRICKY if each[0] > 0x20]):
        for _ in range(4):
            body = b"".join(choose.choices(pieces, k=1000))
            assert decode_as(body, encoding) == browser_codec(encoding).decode(body, "replace")[0]


@pytest.mark.parametrize(
    ("encoding", "text", "as_windows_1252"),
    [
        ("VNI", "ĐƯỜNG Nguyễn Trãi, kỹ nghệ ở Mỹ Tho", "ÑÖÔØNG Nguyeãn Traõi, kyõ ngheä ôû Myõ Tho"),
        ("TCVN3", "Đường “Nguyễn Trãi”", "§\xadêng “NguyÔn Tr·i”"),
        ("ARMSCII-8", "Բարի լույս, (Երեւան)", "´³ñÇ ÉáõÛë, (ºñ»õ³Ý)"),
        ("Georgian-Academy", "თბილისი", "ÇÁÈÊÈÑÈ"),
        ("Georgian-PS", "თბილისი", "ÈÁÉËÉÓÉ"),
        ("cp1251-mongolian", "Өвөл үү", "ªâºë ¿¿"),
        ("cp1251-tatar", "Өч күңел", "Š÷ êœžåë"),
        ("Mazovia", "Łódź", "œ¢d¦"),
        ("Kamenicky", "Řeč", "že‡"),
        ("MIK", "Стара", "‘²\xa0°\xa0"),
    ],
)
def test_national_encodings(encoding, text, as_windows_1252):
    body = as_windows_1252.encode("cp1252")
    assert (decode_as(body, encoding), text.encode(encoding)) == (text, body)
    decoder = browser_codec(encoding).incrementaldecoder("replace")
    assert "".join(decoder.decode(bytes([byte])) for byte in body) + decoder.decode(b"", True) == text
