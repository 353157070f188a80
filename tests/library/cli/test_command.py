import os
import subprocess
import sys
from pathlib import Path

import pytest

import unbake
from library.support import CHINESE, FRENCH, KOREAN, PAGES, RUSSIAN, SAMPLES, UNBAKE, html, run_process
from unbake._methods.engine import ENGINE_NAME

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
UNSURE = b"\xe8 \xf8"


def write(name, body):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(body)
    return path


def test_version_and_help(command):
    assert command("--version").out.decode() == f"unbake {unbake.__version__}, {ENGINE_NAME}\n"
    for name in ("detect", "explain", "convert", "warc"):
        assert name.encode() in command("--help").out
        result = command(name, "--help")
        assert (result.code, result.err) == (0, "") and b"exit status" in result.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "required"),
        (["detect", "--language", "russian"], "known: "),
        (["detect", "--script", "cyrilic"], "such as Latin"),
        (["detect", "--repertoire", "gbk2"], "did you mean GBK"),
        (["detect", "--expect-encoding", "koi8-r,wat"], "unknown encoding 'wat'"),
        (["convert", "--min-confidence", "90"], "from 0 to 1"),
        (["convert", "-i"], "not standard input"),
        (["detect", "a", "--jsn", "b"], "unrecognized arguments: --jsn"),
        (["convert", SAMPLES], "a folder needs"),
        (["convert", "-o", SAMPLES / "gbk.html", "a"], "takes a folder"),
        (["convert", "-o", "out", "a/x.txt", "b/x.txt"], "under one name"),
        (["warc", "a.warc", "--scheduler", "tcp://127.0.0.1:1"], "needs --output-dir"),
        (["warc", "a.warc", "-j", "0"], "above 0"),
        (["warc", "a.warc", "--corrected", "."], "would replace"),
    ],
)
def test_bad_usage(command, arguments, message):
    result = command(*arguments)
    assert (result.code, result.out) == (2, b"") and message in result.err


def test_detect_a_folder(command):
    found = {Path(row["file"]).name: row for row in command("detect", "--json", SAMPLES).rows}
    for page in PAGES:
        assert page["text"] in (SAMPLES / page["file"]).read_bytes().decode(found[page["file"]]["codec"])
        assert found[page["file"]]["language"] == page["language"]
    assert ".gitattributes" not in found


def test_detect_prints_a_table_for_standard_input(command):
    head, row = command("detect", stdin=RUSSIAN.encode("koi8-r")).out.decode().splitlines()
    shown = dict(zip(head.split(), row.split(), strict=True))
    assert (shown["ENCODING"], shown["LANGUAGE"], shown["FILE"]) == ("KOI8-R", "ru", "-")


def test_detect_finds_text_behind_a_long_start(command):
    assert (
        command("detect", "--json", stdin=b"x = 1\n" * 3_000_000 + CHINESE.encode("gbk")).rows[0]["encoding"]
        == "GBK"
    )


@pytest.mark.parametrize("name", ["detect", "explain", "convert"])
def test_an_unreadable_file_does_not_stop_the_rest(command, name):
    result = command(name, "gone.txt", write("here.txt", RUSSIAN.encode("cp866")))
    assert (result.code, result.err) == (1, "unbake: gone.txt: No such file or directory\n")
    assert (RUSSIAN if name == "convert" else "IBM866") in result.out.decode()


def test_file_names_stay_text(command):
    name = os.fsdecode(b"a\x1b[2J\xff\n.txt")
    write(name, b"plain")
    assert r"a\x1b[2J\udcff\n.txt" in command("detect", name).out.decode()
    assert command("detect", "--json", name).rows[0]["file"] == name
    assert command("detect", "-0", name).out == os.fsencode(name) + b"\0"
    assert "\x1b" not in command("detect", name + "x").err


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--language", "zh"], "zh"),
        (["--language", "zh_CN, KO"], "ko zh"),
        (["--language", "zh-TW"], ""),
        (["--script", "cyrillic", "--script", "Hang"], "ko ru"),
        (["--repertoire", "GBK"], "ru zh"),
        (["--repertoire", "gb2312", "--script", "han"], "zh"),
        (["--repertoire", "latin-1"], "fr"),
        (["--repertoire", "ascii"], ""),
    ],
)
def test_filters(command, options, expected):
    for name, text in {"zh": CHINESE, "ko": KOREAN, "ru": RUSSIAN, "fr": FRENCH}.items():
        write(f"in/{name}", html(text).encode())
    write("in/image", PNG)
    result = command("detect", "--names", "in", *options)
    assert result.out.decode().split() == [f"in/{name}" for name in expected.split()]
    assert result.code == (0 if expected else 1)


def test_explain(command):
    body = RUSSIAN.encode("koi8-r")
    assert command("explain", stdin=body).out.decode() == f"{unbake.explain(body)}\n"
    assert command("explain", "--json", stdin=body).rows == [{"file": "-", **unbake.explain(body).as_dict()}]


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*UNBAKE, "detect", SAMPLES], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_output_that_the_locale_cannot_show_is_escaped():
    result = run_process("explain", SAMPLES / "gbk.html", env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert result.code == 0 and b"GBK" in result.out


@pytest.mark.parametrize(
    ("module", "code", "extra"),
    [
        ("scrapy", "import unbake.integrations.scrapy", "scrapy"),
        ("requests", "import unbake.integrations.requests", "requests"),
        ("httpx", "import unbake.integrations.httpx", "httpx"),
        ("aiohttp", "import unbake.integrations.aiohttp", "aiohttp"),
        ("warcio", "from unbake._cli import main; sys.exit(main(['warc', 'a']))", "warc"),
        (
            "distributed",
            "from unbake._cli import main; sys.exit(main('warc a -o b --scheduler c'.split()))",
            "cluster",
        ),
    ],
)
def test_a_missing_extra_says_what_to_install(module, code, extra, tmp_path):
    program = f"import sys; sys.modules[{module!r}] = None; {code}"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 1
    assert f"{module} is missing" in done.stderr and f"pip install '.[{extra}]'" in done.stderr


def test_convert_every_sample_page(command):
    assert command("convert", SAMPLES, "-o", "out") == (0, b"", "")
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

    assert command("convert", "--in-place", "site", "link.txt") == (0, b"", "")
    assert (legacy.read_bytes(), legacy.stat().st_mode & 0o777) == (RUSSIAN.encode(), 0o640)
    assert Path("link.txt").is_symlink() and Path("far.txt").read_bytes() == CHINESE.encode()
    assert [Path(name).stat().st_ino for name in others] == inodes


def test_a_failed_write_leaves_the_original(command, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    path = write("a.txt", RUSSIAN.encode("cp1251"))
    assert command("convert", "-i", path) == (1, b"", "unbake: a.txt: No space left on device\n")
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


def test_options_may_stand_between_files(command):
    names = [str(write(name, b"plain")) for name in ("a", "b", "-c")]
    assert command("detect", "a", "--names", "b", "--", "-c").out.decode().split() == names
    assert command("detect", "--names", "--", *names).out.decode().split() == names


def test_closed_streams_are_no_fault(tmp_path):
    path = write(tmp_path / "a.txt", RUSSIAN.encode("cp1251"))
    subprocess.run(["sh", "-c", '"$@" <&- >&-', "sh", *UNBAKE, "convert", "-i", path], check=True)
    assert path.read_bytes() == RUSSIAN.encode()


def test_an_output_folder_never_replaces_the_input(command):
    path = write("a.txt", RUSSIAN.encode("cp1251"))
    assert "use --in-place" in command("convert", path, "-o", ".").err
    assert path.read_bytes() == RUSSIAN.encode("cp1251")
