"""unbake 1.0 (8316f29) and 1.1 (0edc20a) wrote the files in pickles/, with the answers that they gave."""

import json
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import pytest

import unbake

FOLDER = Path(__file__).parent / "pickles"
ANSWERS = json.loads((FOLDER / "answers.json").read_bytes())


def old(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def answers_of(detections):
    return json.loads(json.dumps([{name: getattr(each, name) for name in ANSWERS[0]} for each in detections]))


@pytest.mark.parametrize("protocol", [0, 5])
def test_old_detections_give_the_answers_that_they_gave(protocol):
    detections = old(f"detections-{protocol}")
    assert {type(each) for each in detections} == {unbake.Detection}
    for found, answer in zip(answers_of(detections), ANSWERS, strict=True):
        # Python 3.12 changed the last digit of some sums.
        candidates = [[name, pytest.approx(chance, rel=1e-12)] for name, chance in answer["candidates"]]
        assert found == answer | {"candidates": candidates, "confidence": candidates[0][1]}
    assert pickle.loads(pickle.dumps(detections)) == detections


def test_the_results_of_1_1_give_the_answers_that_they_gave():
    results = old("1.1")
    assert answers_of(results["detections"]) == json.loads((FOLDER / "answers-1.1.json").read_bytes())
    assert results["candidate"] == results["detections"][0].candidates[0]
    assert results["character_sets"].scripts == {"Cyrillic": 1}
    assert str(results["explanation"]).startswith("IBM866, confidence 1.0000")


def test_other_old_results_load():
    assert old("candidate") == unbake.Candidate("KOI8-R", 1.0)
    assert old("character_sets").scripts == {"Cyrillic": 1}
    explanation = old("explanation")
    assert explanation.as_dict()["rows"][0]["encoding"] == explanation.detection.encoding == "IBM866"
    assert "Паром уходит" in str(explanation)


@pytest.mark.parametrize("name", ["detections-5", "explanation", "character_sets"])
def test_a_program_need_not_import_unbake_first(name):
    code = "import pickle, sys; pickle.load(sys.stdin.buffer)"
    subprocess.run([sys.executable, "-c", code], input=(FOLDER / f"{name}.pickle").read_bytes(), check=True)


def test_a_new_pickle_holds_plain_answers_under_public_names():
    found = unbake.detect(b"secret \xe4\xe5\xf2", url="http://example.gr/")
    data = pickle.dumps([found, found.candidates[0], unbake.character_sets("a")], 2)
    named = {argument for code, argument, _ in pickletools.genops(data) if code.name == "GLOBAL"}
    assert named == {"unbake Detection", "unbake Candidate", "unbake CharacterSets"}
    assert b"secret" not in data
    assert answers_of(pickle.loads(data)[:1]) == answers_of([found])


def test_as_dict_is_ready_for_json():
    found = unbake.detect(
        "Мы вернёмся завтра утром".encode("koi8-r"), content_type="text/plain; charset=utf-8"
    )
    assert json.loads(json.dumps(found.as_dict())) == {
        "encoding": "KOI8-R",
        "declared": "UTF-8",
        "language": "ru",
        "confidence": round(found.confidence, 4),
        "method": "sequence",
    }
