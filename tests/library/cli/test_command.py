import os
import subprocess
import sys
from pathlib import Path

import pytest

import unbake
from library.support import (
    CHINESE,
    FRENCH,
    KOREAN,
    PAGES,
    PNG,
    RUSSIAN,
    SAMPLES,
    UNBAKE,
    html,
    run_process,
    write,
)
from tests.harness.platforms import WINDOWS, not_on_windows, only_on_windows
from unbake._methods.engine import ENGINE_NAME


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
        (["convert", "--mirror", SAMPLES], "needs --output-dir"),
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


@not_on_windows("file names with control characters")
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
    assert result.out.decode().split() == [str(Path("in", name)) for name in expected.split()]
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


@only_on_windows("an ANSI code page")
def test_a_pipe_gets_utf8(tmp_path):
    result = run_process("explain", write(tmp_path / "a.txt", CHINESE.encode("gbk")), "нет.txt")
    assert CHINESE[:5] in result.out.decode() and "нет.txt" in result.err


def test_wildcards_are_expanded_where_no_shell_does_that(command):
    for name in ("b[1].txt", "b1.txt", "a.txt", ".c.txt", "d.html"):
        write(name, b"plain")
    result = command("detect", "--names", "*.txt", "b[1].t?t", "*.css")
    assert result.out.decode().split() == (["a.txt", "b1.txt", "b[1].txt", "b[1].txt"] if WINDOWS else [])
    assert result.code == 1 and "*.css: " in result.err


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
        ("tqdm", "from unbake._cli import main; sys.exit(main(['warc', 'a']))", "warc"),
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


def test_options_may_stand_between_files(command):
    names = [str(write(name, b"plain")) for name in ("a", "b", "-c")]
    assert command("detect", "a", "--names", "b", "--", "-c").out.decode().split() == names
    assert command("detect", "--names", "--", *names).out.decode().split() == names


@not_on_windows("shell that closes a stream")
def test_closed_streams_are_no_fault(tmp_path):
    path = write(tmp_path / "a.txt", RUSSIAN.encode("cp1251"))
    subprocess.run(
        ["sh", "-c", '"$@" <&- >&-', "sh", *UNBAKE, "convert", "-i", "--no-backup", path], check=True
    )
    assert path.read_bytes() == RUSSIAN.encode()
