import os
import pickle
import struct
import subprocess
from pathlib import Path

import pytest

import unbake
from library.support import CHINESE, FRENCH, PAGES, PNG, RUSSIAN, SAMPLES, html, write
from tests.harness.platforms import not_on_windows, only_on_linux, only_on_windows, symlink
from unbake._command.inputs import Input
from unbake._convert.in_place import _is_lease_refused

JAPANESE = "次の列車は三番線から出ますので、お見送りの方は今すぐ降りてください。"
UNSURE = b"\xe8 \xf8"
LEGACY = RUSSIAN.encode("cp1251")


def test_convert_every_sample_page(command):
    assert command("convert", SAMPLES, "-o", "out").code == 0
    for page in PAGES:
        body = Path("out", page["file"]).read_bytes()
        assert page["text"] in body.decode() and unbake.declared_encoding(body) == "UTF-8"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.html", "<META CHARSET=KOI8-R>", "<META CHARSET=utf-8>"),
        ("a.html", "<meta charset='windows-1252'>", "<meta charset='utf-8'>"),
        (
            "a.htm",
            '<meta content="text/html; charset=koi8-r" http-equiv="Content-Type">',
            '<meta content="text/html; charset=utf-8" http-equiv="Content-Type">',
        ),
        (
            "a.html",
            "<!doctype html>\r\n<html>\r\n<head>\r\n",
            '<!doctype html>\r\n<html>\r\n<head><meta charset="utf-8">\r\n',
        ),
        ("page", "<html><body>", '<html><meta charset="utf-8"><body>'),
        (
            "a.html",
            "<meta charset=koi8-r><!-- <meta charset=gbk> --><meta name=a content='charset=gbk'> charset=gbk",
            "<meta charset=utf-8><!-- <meta charset=gbk> --><meta name=a content='charset=gbk'> charset=gbk",
        ),
        ("a.xml", "<?xml version='1.0' encoding='KOI8-R'?><a>", "<?xml version='1.0' encoding='utf-8'?><a>"),
        ("a.css", '@charset "koi8-r"; /*', '@charset "utf-8"; /*'),
        (
            "a.py",
            "#!/usr/bin/python\n# -*- coding: koi8-r -*-\n",
            "#!/usr/bin/python\n# -*- coding: utf-8 -*-\n",
        ),
        ("a.txt", "<meta charset=gbk>\r\n", "<meta charset=gbk>\r\n"),
        ("a.md", "# Video encoding: basics\n", "# Video encoding: basics\n"),
        (
            "a.po",
            'msgstr ""\n"Content-Type: text/plain; charset=KOI8-R\\n"\n',
            'msgstr ""\n"Content-Type: text/plain; charset=utf-8\\n"\n',
        ),
        ("a.tpl", "{% block a %}<meta charset=koi8-r>", "{% block a %}<meta charset=utf-8>"),
        ("a.html", "---\ntitle: a\n---\n<p>", "---\ntitle: a\n---\n<p>"),
        ("a.html", "<?php top(); ?><html><head>", '<?php top(); ?><html><head><meta charset="utf-8">'),
    ],
)
def test_convert_updates_the_declaration_and_nothing_else(command, name, before, after):
    path = write(name, (before + RUSSIAN).encode("koi8-r"))
    assert command("convert", path) == (0, (after + RUSSIAN).encode(), "")
    assert path.read_bytes() == (before + RUSSIAN).encode("koi8-r")


@not_on_windows("file modes")
def test_in_place_keeps_modes_and_links_and_leaves_the_rest_alone(command):
    legacy = write("site/news/a.txt", RUSSIAN.encode("cp1251"))
    legacy.chmod(0o640)
    Path("link.txt").symlink_to(write("far.txt", CHINESE.encode("gbk")))
    others = {
        "site/.git/b": RUSSIAN.encode("cp1251"),
        "site/c.png": PNG,
        "site/d.csv": FRENCH.encode("utf-8-sig"),
    }
    inodes = [write(name, body).stat().st_ino for name, body in others.items()]

    assert command("convert", "--in-place", "--no-backup", "site", "link.txt") == (
        0,
        b"",
        "unbake: 2 converted, 1 already UTF-8, 1 passed over\n",
    )
    assert (legacy.read_bytes(), legacy.stat().st_mode & 0o777) == (RUSSIAN.encode(), 0o640)
    assert Path("link.txt").is_symlink() and Path("far.txt").read_bytes() == CHINESE.encode()
    assert [Path(name).stat().st_ino for name in others] == inodes


def test_a_failed_write_leaves_the_original(command, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    path = write("a.txt", RUSSIAN.encode("cp1251"))
    assert command("convert", "-i", "--no-backup", path) == (
        1,
        b"",
        "unbake: a.txt: No space left on device\nunbake: 0 converted, 1 refused\n",
    )
    assert (list(Path().iterdir()), path.read_bytes()) == ([path], RUSSIAN.encode("cp1251"))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (UNSURE, "unsure of its encoding"),
        (f"{RUSSIAN}\n".encode() + b"\xff" + RUSSIAN.encode(), "lost in 1 place, first on line 2"),
        ("הרכבת יוצאת בעוד עשר דקות מהרציף השלישי לכיוון הצפון"[::-1].encode("iso8859-8"), "visual order"),
    ],
    ids=["unsure", "lossy", "visual"],
)
def test_convert_refuses_unless_forced(command, body, message):
    path = write("a.txt", body)
    result = command("convert", "-i", path)
    assert result.code == 1 and message in result.err and path.read_bytes() == body
    assert command("convert", "-i", "--force", path).code == 0
    assert path.read_bytes() == unbake.decode(body).encode()


def test_convert_takes_a_named_encoding_mends_and_refuses_binary(command):
    assert command("convert", "--from", "Latin-2", stdin=UNSURE).out.decode() == "č ř"
    assert command(
        "convert", "--mend", stdin=FRENCH.encode() + b"\n" + FRENCH.encode("cp1252")
    ).out.decode() == (f"{FRENCH}\n{FRENCH}")
    assert command("convert", stdin=f"{RUSSIAN}\ufffd".encode("utf-16")).out.decode() == f"{RUSSIAN}\ufffd"
    assert "it is binary" in command("convert", "--force", stdin=PNG).err


def test_a_named_encoding_does_not_garble_unicode(command):
    assert (
        command("convert", "--from", "utf-16", stdin=f"\ufeff{RUSSIAN}".encode("utf-16be")).out.decode()
        == RUSSIAN
    )
    path = write("a.txt", RUSSIAN.encode("cp1251"))
    first, second = (command("convert", "-i", "--from", "cp1251", path) for _ in range(2))
    assert (first.code, second.code, path.read_bytes()) == (0, 1, RUSSIAN.encode())
    assert "UTF-8 already" in second.err


BINARIES = {
    "table": b"\x03\x7c\x01\x01" + struct.pack("<IHH", 99, 65, 92) + LEGACY * 99,
    "late": LEGACY * 999 + b"\0\1\2",
    "pickle-0": pickle.dumps([FRENCH] * 2, 0),
    "pickle-4": pickle.dumps(LEGACY * 9, 4),
    "picture": b"P5\n91 2\n255\n" + LEGACY * 2,
    "sound.pcm": LEGACY * 9,
}


@pytest.mark.parametrize(
    "options", ["in", "in --force", "in --force --from cp1251", "* --force", "* --from cp1251"]
)
def test_binary_files_that_read_as_text_are_never_replaced(command, options):
    paths = [write(f"in/{name}", body) for name, body in BINARIES.items()]
    first, *rest = options.split()
    assert "0 converted" in command("convert", "-i", *(paths if first == "*" else [first]), *rest).err
    assert [path.read_bytes() for path in paths] == list(BINARIES.values())


def test_text_with_a_control_character_is_converted_if_the_user_insists(command):
    path = write("a.txt", LEGACY + b"\x01" + LEGACY)
    assert "--from and --force" in command("convert", "-i", path).err
    assert command("convert", "-i", path, "--from", "cp1251", "--force").code == 0
    assert path.read_bytes() == f"{RUSSIAN}\x01{RUSSIAN}".encode()


@pytest.mark.parametrize(
    ("name", "template", "cause"),
    [
        ("a.eml", 'From: a@example.org\r\nContent-Type: text/plain;\r\n charset="cp1251"\r\n\r\n…', "mail"),
        ("inbox", "From a Mon Jan  1 00:00:00 2001\nSubject: a\n b\nMIME-Version: 1.0\n\n…", "mail"),
        ("a.html", "HTTP/1.1 200 OK\r\ncontent-length: 91\r\n\r\n…", "HTTP"),
        ("a.txt", "-----BEGIN PGP SIGNED MESSAGE-----\n\n…", "signed"),
        ("a.diff", "--- a\n+++ b\n@@ -1 +1 @@\n-a\n+…", "patch"),
        ("a.sql", "INSERT INTO t VALUES ('a:1:{i:0;s:91:\\\"…\\\";}');", "PHP"),
        ("a.sql", "/*!40101 SET NAMES cp1251 */;\n-- …", "SET NAMES"),
        ("a.sql", "SET client_encoding = 'WIN1251';\n-- …", "WIN1251"),
        ("a.php", "<?php header('Content-Type: text/html; charset=windows-1251'); ?>…", "charset="),
        ("a.html", '<%@ page pageEncoding="Cp1251" %>…', "Cp1251"),
        ("a.asp", "<%@ CodePage=1251 %>…", "1251"),
        ("a.el", ";; -*- coding: cp1251 -*-\n;; …", "cp1251"),
        ("a.pod", "=encoding cp1251\n\n…", "cp1251"),
        ("a.rtf", "{\\rtf1\\ansi\\ansicpg1251 …}", "RTF"),
        ("a.tex", "\\usepackage[cp1251]{inputenc}\n…", "TeX"),
        ("a.vcf", "BEGIN:VCARD\nNOTE;CHARSET=windows-1251:…\nEND:VCARD", "vCard"),
        ("a.ged", "0 HEAD\n1 CHAR ANSI\n1 NOTE …", "GEDCOM"),
        ("A.BAT", "echo …", "Windows"),
        ("a.ps1", "echo '…'", "--bom"),
        ("a.properties", "a=…", "Java"),
        ("a.dat", "001…     7\r\n002…    12\r\n", "one width"),
    ],
    ids=lambda value: value[:12],
)
def test_formats_that_would_break_are_left(command, name, template, cause):
    body = template.replace("…", RUSSIAN).encode("cp1251")
    path = write(name, body)
    result = command("convert", "-i", path)
    assert result.code == 1 and cause in result.err and path.read_bytes() == body
    shown = command("convert", path)
    assert shown.code == 0 and cause in shown.err and RUSSIAN.encode() in shown.out


@pytest.mark.parametrize(
    ("codec", "text", "stray", "meant"),
    [
        ("cp1251", RUSSIAN, RUSSIAN.encode(), RUSSIAN),
        ("cp1251", RUSSIAN, LEGACY + " name=Иван ".encode() + LEGACY, f"{RUSSIAN} name=Иван {RUSSIAN}"),
        ("cp1252", FRENCH, "José".encode(), "José"),
        ("gbk", CHINESE, CHINESE.encode(), CHINESE),
        ("cp1251", RUSSIAN, RUSSIAN.encode("koi8-r"), RUSSIAN),
    ],
    ids=["line", "field", "letter", "chinese", "legacy"],
)
def test_one_late_line_in_another_encoding_is_found(command, codec, text, stray, meant):
    lines = "".join(f"{number} {text}\n" for number in range(300))
    path = write("a.log", body := lines.encode(codec) + stray + b"\n")
    result = command("convert", "-i", path)
    assert result.code == 1 and "--mend" in result.err and path.read_bytes() == body
    mended = command("convert", "-i", "--mend", path)
    assert path.read_bytes() == (body if mended.code else f"{lines}{meant}\n".encode())


@pytest.mark.parametrize(
    ("codec", "text", "chance"),
    [("shift_jis", JAPANESE, "譚浸 蜷冬"), ("cp866", RUSSIAN, "список сайтов")],
    ids=["kanji", "cyrillic"],
)
def test_words_that_are_valid_utf8_by_chance_are_no_reason_to_refuse(command, codec, text, chance):
    assert chance.encode(codec).decode()
    page = html(f"{text}<td>{chance}</td>")
    assert chance.encode() in command("convert", stdin=page.encode(codec)).out


@pytest.mark.parametrize("options", [[], ["-i"]])
@pytest.mark.parametrize(
    ("codec", "text", "name", "its_codec"),
    [
        ("cp1251", RUSSIAN, "Müller", "cp1252"),
        ("cp1251", RUSSIAN, "Zoë", "cp1252"),
        ("cp1251", RUSSIAN, "Иван", "koi8-r"),
        ("cp1251", RUSSIAN, "à", "utf-8"),
        ("gbk", CHINESE, "Björk", "cp1252"),
        ("cp1252", FRENCH, "Dvořák", "cp1250"),
        ("cp1252", FRENCH, "東京都", "shift_jis"),
        ("cp1252", FRENCH, "Müller", "cp850"),
    ],
    ids=lambda value: value[:8],
)
def test_a_name_in_a_second_encoding_is_never_garbled(command, options, codec, text, name, its_codec):
    rows = "".join(f"{number};{text}\n" for number in range(200))
    path = write("a.csv", body := rows.encode(codec) + f"200;{name}\n".encode(its_codec))
    result = command("convert", *options, path)
    assert (result.code, result.out, path.read_bytes()) == (1, b"", body) and "line 201" in result.err
    mended = command("convert", "--mend", path)
    assert mended.out == (b"" if mended.code else f"{rows}200;{name}\n".encode())


def test_a_latin_name_within_a_russian_row_is_found(command):
    row = LEGACY + b";M\xfcller;" + LEGACY
    assert "('Müller' or 'Mьller')" in command("convert", stdin=LEGACY + b"\n" + row).err


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"<meta charset=iso-8859-2><p>tr\xe8s", "'très' or 'trčs'"),
        ("¯¸¸ ·´¯ ¤§¤ ¹¹ ØØÞ".encode("cp1252"), "words fit a language"),
        (b"<meta charset=iso-8859-2><p>o\xf9", "it declares ISO-8859-2"),
    ],
    ids=["rival", "words", "label"],
)
def test_a_refusal_names_the_doubt(command, body, cause):
    assert cause in command("convert", stdin=body).err


def test_a_log_that_went_over_to_utf8_is_mended(command):
    lines = [f"{number} {RUSSIAN}\n" for number in range(2200)]
    path = write("a.log", "".join(lines[:2000]).encode("cp1251") + "".join(lines[2000:]).encode())
    assert "line 2001 reads as UTF-8" in command("convert", "-i", path).err
    assert command("convert", "-i", "--mend", path).code == 0 and path.read_bytes() == "".join(lines).encode()


def test_a_line_appended_to_utf16_is_found(command):
    path = write("a.log", f"{RUSSIAN}\r\n".encode("utf-16") + b"the job ended well at noon\r\n")
    assert "8-bit text" in command("convert", "-i", path).err


@pytest.mark.parametrize(("start", "codec"), [("target/\n*.o\n", "ascii"), (f"{RUSSIAN}\n", "cp1251")])
def test_lines_of_utf16_that_were_appended_need_mending(command, start, codec):
    path = write("a.txt", start.encode(codec) + ".cache/\r\n".encode("utf-16-le"))
    assert "use --mend" in command("convert", "-i", path).err
    assert command("convert", "-i", "--mend", path).code == 0
    assert path.read_bytes() == f"{start}.cache/\r\n".encode()


def test_joined_iso_2022_jp_strings_lose_nothing(command):
    parts = ["次の列車は三番線から出ますので、", "お見送りの方は今すぐ降りてください。"]
    body = b"".join(part.encode("iso2022_jp") for part in parts)
    assert command("convert", stdin=body).out == unbake.to_utf8(body) == "".join(parts).encode()


def test_a_file_reached_twice_or_already_done_is_not_converted_again(command):
    path, done = write("in/a.txt", LEGACY), write("in/b.txt", RUSSIAN.encode())
    symlink("link", path)
    command("convert", "-i", "--force", "--from", "cp1251", "in", "link")
    assert path.read_bytes() == done.read_bytes() == RUSSIAN.encode()


def acl(user):
    entries = [(1, 6, -1), (2, 4, user), (4, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@only_on_linux("these calls")
def test_acls_and_extended_attributes_are_kept_and_none_is_gained(command):
    marked, plain = write("in/a.txt", LEGACY), write("in/b.txt", LEGACY)
    kept = {"user.origin": b"scanner", "system.posix_acl_access": acl(1234)}
    try:
        for name, value in kept.items():
            os.setxattr(marked, name, value)
        os.setxattr("in", "system.posix_acl_default", acl(4321))
    except OSError:
        pytest.skip("this file system has no ACLs or extended attributes")
    assert command("convert", "-i", "in").code == 0
    assert {name: os.getxattr(marked, name) for name in kept} == kept
    assert "system.posix_acl_access" not in os.listxattr(plain)


@only_on_windows("these calls")
def test_the_acl_is_kept_on_windows(command):
    import ctypes

    api, path = ctypes.windll.advapi32, write("a.txt", LEGACY)

    def acl_now():
        found = ctypes.create_string_buffer(4096)
        assert api.GetFileSecurityW("a.txt", 4, found, len(found), ctypes.byref(ctypes.c_ulong()))
        return found.raw

    usual, open_to_all = acl_now(), ctypes.c_void_p()
    parse = api.ConvertStringSecurityDescriptorToSecurityDescriptorW
    assert parse("D:P(A;;FA;;;WD)", 1, ctypes.byref(open_to_all), None)
    assert api.SetFileSecurityW("a.txt", 4, open_to_all)
    before = acl_now()
    assert command("convert", "-i", path).code == 0 and path.read_bytes() == RUSSIAN.encode()
    assert acl_now() == before != usual


@only_on_windows("junctions")
def test_a_junction_is_not_followed(command):
    far, near = write("far/a.txt", LEGACY), write("in/b.txt", LEGACY)
    subprocess.run(["cmd", "/c", "mklink", "/J", r"in\joined", "far"], capture_output=True)
    if not Path("in/joined/a.txt").exists():
        pytest.skip("Wine has no junctions")
    assert command("convert", "-i", "in").code == 0
    assert (far.read_bytes(), near.read_bytes()) == (LEGACY, RUSSIAN.encode())


@only_on_windows("this rule")
def test_a_file_that_is_open_is_left_on_windows(command):
    path = write("a.log", LEGACY)
    with path.open("ab"):
        assert command("convert", "-i", path).code == 1
    assert contents(".") == {"a.log": LEGACY}


@not_on_windows("groups of files")
def test_the_group_is_kept_where_the_owner_cannot_be(command, monkeypatch):
    def chown(path, owner, group, real=os.chown):
        if owner != -1:
            raise PermissionError(1, "Operation not permitted")
        real(path, owner, group)

    groups = {4321} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    if not groups:
        pytest.skip("this user is in one group")
    path = write("a.txt", LEGACY)
    os.chown(path, -1, min(groups))
    monkeypatch.setattr(os, "chown", chown)
    assert command("convert", "-i", path).code == 0 and path.stat().st_gid == min(groups)


def test_a_file_that_grows_meanwhile_is_left(command, monkeypatch):
    path = write("a.log", LEGACY)
    monkeypatch.setattr(os, "fsync", lambda _: path.write_bytes(LEGACY + b"more"))
    assert "changed while" in command("convert", "-i", path).err and path.read_bytes() == LEGACY + b"more"


@only_on_linux("leases")
def test_a_log_that_is_open_for_writing_is_left(command):
    path = write("a.log", LEGACY)
    with path.open("rb") as file:
        if _is_lease_refused(file):
            pytest.skip("this file system has no leases")
    with path.open("ab"):
        assert "open for writing" in command("convert", "-i", path).err
    assert command("convert", "-i", path).code == 0


@not_on_windows("pipes in folders")
def test_trouble_with_one_file_does_not_stop_the_rest(command, monkeypatch):
    def read(source, real=Input.read):
        if source.name == "huge":
            raise MemoryError
        return real(source)

    monkeypatch.setattr(Input, "read", read)
    Path("loop").symlink_to("loop")
    os.mkfifo("pipe")
    result = command("convert", "-i", write("huge", LEGACY), "loop", "pipe", write("a.txt", LEGACY))
    assert result.code == 1 and "unbake: 1 converted, 3 refused" in result.err
    assert "too large" in result.err and Path("a.txt").read_bytes() == RUSSIAN.encode()


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize("place", [[], ["-i"], ["-o", "out", "--mirror"]])
def test_a_dry_run_writes_nothing(command, place):
    files = {"in/a.txt": LEGACY, "in/b.txt": b"plain", "in/c.png": PNG}
    for name, body in files.items():
        write(name, body)
    result = command("convert", "--dry-run", "in", *place)
    assert result.out.decode() == f"in{os.sep}a.txt: would convert from windows-1251\n"
    assert "1 converted, 1 already UTF-8, 1 passed over" in result.err
    assert contents(".") == files and not Path("out").exists()


def test_bom_is_added_once_and_only_where_it_does_no_harm(command):
    for name, start in {"a.csv": b"", "b.json": b"", "run": b"#!/bin/sh\n# "}.items():
        write(f"in/{name}", start + LEGACY)
    write("in/c.txt", b"plain")
    for _ in range(2):
        assert command("convert", "-i", "--bom", "in").code == 0
        assert [name for name, body in contents("in").items() if body.startswith(b"\xef")] == ["a.csv"]
    assert command("convert", "--bom", "in/a.csv", "in/a.csv", "in/b.json").out == (RUSSIAN * 2).encode(
        "utf-8-sig"
    )


def test_sure_files_help_their_neighbours_but_not_strangers(command):
    short = write("in/sub/a.txt", "дом".encode("cp1251"))
    price = write("in/price.txt", "£5".encode("cp1252"))
    assert "unsure" in command("convert", "-i", short).err
    for name in "wxyz":
        write(f"in/{name}.txt", f"{RUSSIAN} Ёлки, яблоки, юг.".encode("cp1251"))
    command("convert", "-i", "in")
    assert short.read_bytes() == "дом".encode() and price.read_bytes() in (b"\xa35", "£5".encode())


def test_pages_and_their_scripts_stay_in_step(command):
    script = 'a = "нет";'
    pages = {
        "plain": '<script src="js/plain.js?v=2"></script>',
        "labelled": "<SCRIPT SRC=/js/labelled.js CHARSET=windows-1251></SCRIPT>",
        "stuck": '<script src="js/stuck.js"></script><script src="js/shared.js"></script>',
    }
    for name, head in pages.items():
        write(f"in/{name}.html", html(RUSSIAN, head).encode("cp1251"))
    for name in ("plain", "labelled", "shared"):
        write(f"in/js/{name}.js", script.encode("cp1251"))
    write("in/js/stuck.js", b"//" + LEGACY * 99 + b"\x01")
    before, result = contents("in"), command("convert", "-i", "in")
    after = contents("in")
    assert after["js/plain.js"] == script.encode() and RUSSIAN.encode() in after["plain.html"]
    assert after["js/labelled.js"] == after["js/shared.js"] == script.encode("utf-8-sig")
    assert after["stuck.html"] == before["stuck.html"] and f"it loads {Path('in/js/stuck.js')}" in result.err


@not_on_windows("file modes")
def test_a_mirror_is_whole_and_can_be_made_again(command):
    kept = {"img/a.png": PNG, ".well-known/b": LEGACY, "c.bat": LEGACY, "d.txt": b"plain"}
    for name, body in {**kept, "run": LEGACY}.items():
        write(f"in/{name}", body)
    Path("in/run").chmod(0o700)
    Path("in/empty").mkdir()
    Path("in/latest").symlink_to("run")
    for _ in range(2):
        result = command("convert", "in", "-o", "in/out", "--mirror")
        assert result.err.endswith("1 converted, 1 already UTF-8, 1 passed over, 1 refused, 4 copied\n")
        assert contents("in/out") == kept | dict.fromkeys(["run", "latest"], RUSSIAN.encode())
    assert Path("in/out/latest").is_symlink() and Path("in/out/empty").is_dir()
    assert Path("in/out/run").stat().st_mode & 0o777 == 0o700


def test_no_output_lands_on_another_input(command):
    before = {"x.txt": CHINESE.encode("gbk"), "b/x.txt": LEGACY, ".y": b"1", "b/.y": b"2"}
    for name, body in before.items():
        write(f"a/b/{name}", body)
    assert command("convert", "a/b", "-o", "a", "--mirror").code == 1 and contents("a/b") == before
