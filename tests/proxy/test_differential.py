"""Never worse than direct: the named scenes, and the first generated ones. See docs/figures.md."""

import shutil

import pytest

from tests.harness.differential.cross import generate, with_twins
from tests.harness.differential.named import named_scenes
from tests.harness.differential.scene import Scene, Setup
from tests.harness.differential.stage import Verdict, play
from tests.harness.differential.template_sites import generate_site
from tests.harness.rig import MITMDUMP

NAMED = named_scenes()
GENERATED = with_twins(generate(number) for number in range(120))
SITES = [generate_site(number) for number in range(40)]

# Labels every page windows-1252, and adds a line to every table.
VANDAL = """
def load(loader):
    loader.add_option("unbake_mode", str, "", "")
    loader.add_option("unbake_stream", bool, False, "")

def response(flow):
    if flow.request.path.endswith(".csv"):
        flow.response.content += b"1;2"
    else:
        flow.response.headers["content-type"] = "text/html; charset=windows-1252"
"""


@pytest.fixture(scope="module")
def run(chromium_path, firefox_path):
    assert shutil.which("curl"), "needs curl on PATH"
    return play(NAMED + GENERATED + SITES)


def told(verdicts):
    return "\n".join(map(str, verdicts))


@pytest.mark.slow
def test_no_scene_is_made_worse(run):
    assert told(verdict for verdict in run.verdicts if verdict.unexcused) == ""


@pytest.mark.slow
@pytest.mark.parametrize("name", dict.fromkeys(scene.name.partition("/")[0] for scene in NAMED))
def test_a_named_scene_is_right(run, name):
    plays = [verdict for verdict in run.verdicts if verdict.scene.name.startswith(f"{name}/")]
    assert plays
    assert told(verdict for verdict in plays if verdict.wrong) == ""


@pytest.mark.slow
def test_the_proxies_give_no_warning(run):
    assert run.warnings == []


@pytest.mark.slow
@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_scenes_with_true_labels_are_right_direct(run, browser):
    """Else the harness would be blind, since only what is right direct can be made worse."""
    sound = [
        verdict
        for verdict in run.verdicts
        if verdict.scene.browser == browser
        and verdict.scene.name.startswith(("late-shift-jis-meta", "frame-inherits", "linked-csv"))
    ]
    assert sound
    assert told(verdict for verdict in sound if not verdict.is_right_direct) == ""


@pytest.mark.slow
def test_sites_with_true_labels_are_right_direct(run):
    sites = run.verdicts[-len(SITES) :]
    sound = [verdict for verdict in sites if verdict.scene.facets["label"].startswith("true")]
    assert sound
    assert told(verdict for verdict in sound if not verdict.is_right_direct) == ""


@pytest.mark.slow
def test_many_scenes_come_right(run):
    wrong_direct = [verdict for verdict in run.verdicts[len(NAMED) :] if not verdict.is_right_direct]
    assert sum(verdict.is_right_proxied for verdict in wrong_direct) >= 0.5 * len(wrong_direct)


@pytest.mark.slow
def test_a_proxy_that_does_harm_is_caught(chromium_path, tmp_path):
    (tmp_path / "vandal.py").write_text(VANDAL)
    scenes = [s for s in NAMED if s.name in ("frame-inherits/chromium/http", "linked-csv/chromium/http")]
    frame, table = play(scenes, command=(*MITMDUMP, "-s", str(tmp_path / "vandal.py"))).verdicts
    assert frame.worse == {"form /frame", "script /frame"}
    assert table.worse == {"saved /list.csv"}


RIGHT, BAD_TEXT, BAD_FORM = {"text": "a", "form": b"a"}, {"text": "?", "form": b"a"}, {"text": "a"}


@pytest.mark.parametrize(
    ("direct", "proxied", "bare", "worse", "worse_at_times"),
    [
        ([BAD_TEXT], [BAD_FORM], [], {"form"}, set()),
        ([BAD_TEXT], [BAD_TEXT], [], set(), set()),
        ([RIGHT, BAD_TEXT, RIGHT], [BAD_TEXT] * 3, [], set(), set()),
        ([RIGHT] * 3, [BAD_TEXT, RIGHT, BAD_TEXT], [], {"text"}, set()),
        ([RIGHT] * 3, [BAD_TEXT, RIGHT, RIGHT], [], set(), {"text"}),
        ([RIGHT], [{}], [BAD_TEXT], {"form"}, set()),
    ],
)
def test_each_aspect_is_judged_alone(direct, proxied, bare, worse, worse_at_times):
    verdict = Verdict(Scene("", Setup(), truth=RIGHT), direct, proxied, bare)
    assert (verdict.worse, verdict.worse_at_times) == (worse, worse_at_times)


@pytest.mark.parametrize("is_deep_link", [False, True])
def test_a_loss_fails_unless_it_follows_a_deep_link(is_deep_link):
    verdict = Verdict(Scene("", truth=RIGHT, is_deep_link=is_deep_link), [RIGHT], [BAD_FORM])
    assert verdict.worse == {"form"}
    assert verdict.has_failed != is_deep_link


def test_a_number_always_gives_the_same_scene():
    assert generate(0) == GENERATED[0] != generate(0, seed=1)
    assert generate_site(0) == SITES[0] != generate_site(0, seed=1)


def test_twins_send_the_same_bytes_and_are_few():
    """Losses between twins are counted apart, so they must not swallow the cross."""
    scenes = [generate(number) for number in range(1000)]
    paired = [scene for scene in scenes if scene.twin]
    assert 0 < len(paired) < 40
    for scene in paired:
        assert scene.files == scene.twin.files
        assert scene.contested
        assert not any(aspect.startswith(("text", "main", "status")) for aspect in scene.contested)
