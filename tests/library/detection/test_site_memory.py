from pathlib import Path

import pytest

import unbake

# unbake 1.1 (0edc20a) saved this file.
VERSION_1 = (Path(__file__).parent / "site_memory-1.1.json").read_text()


def test_a_file_of_version_1_loads_and_is_saved_whole(tmp_path):
    path = tmp_path / "memory.json"
    path.write_text(VERSION_1)
    unbake.SiteMemory.load(path).save(str(path))
    memory = unbake.SiteMemory.load(path)
    assert memory.sites() == ["b.example:443", "a.example:80"]
    assert memory.counts("b.example:443") == {"windows-1253": 4, "UTF-8": 1}
    assert unbake.decode(b"\xe4\xe5\xf2", url="https://b.example/", memory=memory) == "δες"
    memory.restore("c.example:80", {"Big5": 1})
    assert len(memory.sites()) == 2 and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VERSION_1.replace('"version": 1', '"version": 2'), "newer unbake"),
        (VERSION_1.replace("4,", '"4",'), "whole numbers"),
        (VERSION_1[:50], "as a site memory"),
        ("[]", "another format"),
    ],
    ids=["newer", "counts", "cut", "other"],
)
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "a").write_text(content)
    with pytest.raises(ValueError, match=message):
        unbake.SiteMemory.load(tmp_path / "a")
