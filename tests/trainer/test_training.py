"""Adding a language that does not ship: a row, a text file and the one command."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import unbake
from training.languages import SHIPPED_TABLE, read_table
from training.sources import word_frequencies
from unbake._methods.model import MODEL_PATH, load_model

LUXEMBOURGISH = """
Muer de Moie fuere mir an d'Duerf fir eiser Bomi am Gaart ze hëllefen. Si huet vill Äppel a Biren op de Beem,
an eleng kann si déi net méi plécken. Mäi Brudder bréngt eng Leeder mat, an ech huelen d'Kierf. Wann d'Wieder
schéin ass, iesse mir dobaussen. Duerno gi mir nach e bëssen an de Bësch trëppelen, well d'Kanner gär mam Hond
spillen. Owes si mir all midd, mee et ass ëmmer e schéinen Dag. Ech wëll dëst Joer och Gebeess kachen.
"""
ENGLISH = "the,90\nof,50\nand,45\nto,40\nwe,20\nwill,15\nhelp,5\nmorning,3\ngarden,2\nchildren,2\nwith,20\n"
TABLE = """
[[language]]
tag = "en"
sources = { "file:en.csv" = 1 }

[[language]]
tag = "lb"
sources = { "file:lb.txt" = 1 }
encodings = { Latin1 = 10, cp850 = 1 }
"""
UNSEEN = "Wann ech midd sinn, ginn ech gär mat de Kanner an de schéine Bësch."
DETECT = """
import sys, unbake, unbake._methods.model
unbake._methods.model.MODEL_PATH = sys.argv[1]
found = unbake.detect(sys.stdin.buffer.read())
print(found.encoding, found.language)
"""


def train(folder, table=TABLE):
    (folder / "languages.toml").write_text(table)
    return subprocess.run(
        [sys.executable, "-m", "training", "--table", "languages.toml", "--output", "model.bin"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(SHIPPED_TABLE.parents[1])},
        capture_output=True,
        text=True,
    )


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "lb.txt").write_text(LUXEMBOURGISH, "utf-8")
    (tmp_path / "en.csv").write_text(ENGLISH)
    return tmp_path


@pytest.mark.slow
def test_a_new_language_is_detected_and_the_build_repeats(folder):
    assert unbake.detect(UNSEEN.encode()).language != "lb"
    first = train(folder)
    assert first.returncode == 0, first.stderr
    command = [sys.executable, "-c", DETECT, folder / "model.bin"]
    assert subprocess.check_output(command, input=UNSEEN.encode("cp850")).split() == [b"IBM850", b"lb"]
    assert train(folder).stdout == first.stdout  # it ends in the file's hash


def test_a_list_as_windows_saves_it_gives_the_same_words(folder):
    (folder / "languages.toml").write_text(TABLE)
    row = read_table(folder / "languages.toml")[0]
    clean = word_frequencies(row)
    (folder / "en.csv").write_bytes(ENGLISH.upper().replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    assert word_frequencies(row) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"), [("cp850", "cp8500", "cp8500"), ("lb.txt", "gone.txt", "gone.txt")]
)
def test_a_mistake_in_the_table_is_named_and_writes_nothing(folder, old, new, message):
    result = train(folder, TABLE.replace(old, new))
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not (folder / "model.bin").exists()


def test_the_shipped_model_follows_its_table_and_is_under_12_mb():
    assert load_model().languages == [row.tag for row in read_table(SHIPPED_TABLE)]
    assert Path(MODEL_PATH).stat().st_size <= 12_000_000


def test_shares_do_not_depend_on_how_this_python_rounds_a_sum(folder):
    (folder / "languages.toml").write_text(TABLE)
    (folder / "en.csv").write_text("".join(f"{letter},0.1\n" for letter in "abcdefghij"))
    assert set(word_frequencies(read_table(folder / "languages.toml")[0]).values()) == {0.1}
