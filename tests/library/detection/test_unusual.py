"""Binary data, text with controls in it, and EBCDIC."""

import io
import pickle
import struct
import tarfile
import wave

import pytest

import unbake
from library.texts import SENTENCES

FRENCH = SENTENCES["fr"]
GERMAN = "Die Beträge für März müssen spätestens am Freitag überwiesen werden, sonst erhöht sich die Gebühr."


def dbase_table():
    header = struct.pack("<4BIHH20x", 3, 99, 5, 17, 40, 65, 121) + struct.pack(
        "<11sc4xB15x", b"NOTE", b"C", 120
    )
    return header + b"\r" + (b" " + SENTENCES["ru"].encode("cp866")[:120].ljust(120)) * 40 + b"\x1a"


def white_bitmap():
    header = struct.pack("<2sI4xIIiiHHII16x", b"BM", 30054, 54, 40, 100, 100, 1, 24, 0, 30000)
    return header + b"\xff" * 30000


def quiet_sound():
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes([0x80, 0x82, 0x85, 0x82, 0x80, 0x7E, 0x7B, 0x7E]) * 999)
    return file.getvalue()


def tar_of_text():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("note.txt")
        member.size = len(content := FRENCH.encode() * 50)
        archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


BINARY = {
    "dBase": dbase_table(),
    "BMP": white_bitmap(),
    "WAV": quiet_sound(),
    "tar": tar_of_text(),
    "GIF": b"GIF89a\x01\0\x01\0\x80\0\0\xff\xff\xff\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;",
    "PNG": b"\x89PNG\r\n\x1a\n" + bytes(99),
    "blank GIF": b"GIF89a" + bytes(99),
    "PPM": b"P6\n64 64\n255\n" + b"\xe0\xf0\xee" * 4096,
    "PDF": b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n",
    "terminfo": struct.pack("<6H", 282, 24, 2, 3, 130, 9)
    + b"dumb|80-column dumb tty\0\0\x01P\0"
    + b"\xff" * 250,
    **{f"pickle {protocol}": pickle.dumps({"note": FRENCH * 30}, protocol) for protocol in (2, 4)},
}


@pytest.mark.parametrize("name", BINARY)
def test_formats_that_are_mostly_letters_are_binary(name):
    assert unbake.detect(BINARY[name]).encoding is None


def test_a_table_of_numbers_is_not_trusted_as_wide_text():
    found = unbake.detect(struct.pack("<300I", *range(0x4E00, 0x4E00 + 2100, 7)))
    assert found.encoding is None or found.confidence < 0.9


@pytest.mark.parametrize(
    "text",
    [
        f"GIF89a is the format of 1989. {FRENCH}",
        f"P6 12 rooms. {FRENCH}",
        f"%PDF- starts every such file. {FRENCH}",
        f"<\x0304anne\x03> \x02{FRENCH}\x02\n<\x0312,01l\x0f> \x1doui \x1f\x16non\x0f\n\x01ACTION rit\x01\n"
        * 9,
        f"7\x01{FRENCH}\x01ok\n" * 30,
        f"N\bNO\bOM\bM\n\a{FRENCH}\r\n\x1a",
        FRENCH + "\0" * 5000,
    ],
    ids=["GIF", "PPM", "PDF", "chat", "fields", "terminal", "padded"],
)
@pytest.mark.parametrize("content_type", [None, "text/plain; charset=windows-1252"])
def test_text_with_controls_or_a_format_s_name_is_text(text, content_type):
    found = unbake.detect(text.encode("cp1252"), content_type=content_type)
    assert (found.encoding, found.confidence > 0.9) == ("windows-1252", True)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(GERMAN, "IBM273"), (FRENCH, "IBM297"), (SENTENCES["es"], "IBM284"), (GERMAN, "IBM500")],
)
def test_national_ebcdic(text, encoding):
    body = text.encode(encoding)
    assert body.decode(unbake.detect(body).codec) == text
    assert unbake.detect(body, content_type=f"text/plain; charset={encoding}").encoding == encoding


@pytest.mark.parametrize(
    ("text", "codec"), [(SENTENCES["tr"], "cp1026"), (SENTENCES["el"], "cp875"), (f"{GERMAN} 5 €", "cp1140")]
)
def test_a_page_of_ebcdic_that_we_lack_is_never_trusted(text, codec):
    assert unbake.detect(text.encode(codec, "replace")).confidence < 0.9


def test_joined_strings_of_iso_2022_jp():
    body = b"".join(part.encode("iso2022_jp") for part in ("明日の", "朝は", "田舎へ", "行く"))
    assert unbake.detect(body).encoding == "ISO-2022-JP"


def test_brackets_in_ebcdic_do_not_pass_for_a_national_page():
    assert (
        unbake.detect("The bridge opened in May.[1][2] It was widened later.[3]".encode("cp037")).encoding
        == "IBM037"
    )
