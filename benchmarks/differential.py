"""Plays scenes twice in a real browser, direct and through unbake-proxy, and compares each with its truth.

    python -m benchmarks.differential                       the named scenes, 5,000 generated, 1,000 sites
    python -m benchmarks.differential 1234 site-12 frame-   these alone, in full, with the proxy's decisions

Exits with 1 if a scene is made worse, a named scene does not come right, or a proxy warns.
A loss on a site that was entered by a deep link is only reported.
"""

import argparse
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import tables
from tests.harness.differential.cross import generate, with_twins
from tests.harness.differential.named import named_scenes
from tests.harness.differential.scene import Scene
from tests.harness.differential.stage import Verdict, play
from tests.harness.differential.template_sites import generate_site
from tests.harness.rig import UNBAKE_PROXY

_HEADING = ("Scenes", "Right direct", "Made worse", "Wrong direct", "Came right")


def _row(name: str, verdicts: Sequence[Verdict]) -> list[object]:
    came_right = [verdict.is_right_proxied for verdict in verdicts if not verdict.is_right_direct]
    share = f"{sum(came_right)} ({tables.percent(came_right)}%)" if came_right else "-"
    worse = sum(bool(verdict.worse) for verdict in verdicts)
    return [name, len(verdicts), len(verdicts) - len(came_right), worse, len(came_right), share]


def _group_of(scene: Scene) -> str:
    if "twins" in scene.facets:
        return f"Twins: {scene.facets['twins']}"
    if "entered by" in scene.facets:
        return f"Sites entered by {scene.facets['entered by']}"
    return "Named" if scene.must_come_right else "Generated"


def _show_by(facets: Sequence[str], title: str, verdicts: Sequence[Verdict]) -> None:
    for facet in facets if verdicts else ():
        values = sorted({verdict.scene.facets[facet] for verdict in verdicts})
        rows = [
            _row(value, [one for one in verdicts if one.scene.facets[facet] == value]) for value in values
        ]
        tables.show(f"{title} by {facet}", ("", *_HEADING), rows)


def _report(verdicts: Sequence[Verdict]) -> None:
    groups: dict[str, list[Verdict]] = {"Generated": [], "Named": []}
    for verdict in verdicts:
        groups.setdefault(_group_of(verdict.scene), []).append(verdict)
    tables.show("All scenes", ("", *_HEADING), [_row(name, own) for name, own in sorted(groups.items())])
    facets = ("mode", "browser", "kind", "label", "timing", "site", "visit")
    _show_by(facets, "Generated scenes", groups["Generated"])
    sites = [verdict for verdict in verdicts if "entered by" in verdict.scene.facets]
    _show_by(("mode", "label", "subject"), "Sites", sites)
    remarks: dict[str, Callable[[Verdict], object]] = {
        "Made worse, but not where twins differ": lambda verdict: verdict.unexcused,
        "Made worse after a deep link": lambda verdict: verdict.scene.is_deep_link and verdict.worse,
        "Named, and not right": lambda verdict: verdict.scene.must_come_right and verdict.wrong,
        "Worse in one or two plays of five": lambda verdict: verdict.worse_at_times,
        "Replayed, and the direct result varied": lambda verdict: verdict.varies_direct,
        "Not streamed, and as bad through bare mitmproxy": lambda verdict: verdict.lost_by_mitmproxy,
        "A play never ended": lambda verdict: verdict.has_hung,
    }
    rows = []
    for remark, applies in remarks.items():
        names = [verdict.scene.name for verdict in verdicts if applies(verdict)]
        rows.append([remark, len(names), " ".join(names[:12]) + " ..." * (len(names) > 12)])
    tables.show("Scenes to look at", ("", "Scenes", "Which"), rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "only", nargs="*", metavar="SCENE", help="a number, site-NUMBER, or the start of a name"
    )
    parser.add_argument("--scenes", type=int, default=5000, help="how many to generate")
    parser.add_argument("--sites", type=int, default=1000, help="how many sites with a template to generate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-named", action="store_true", help="play generated scenes only")
    parser.add_argument("--misses", action="store_true", help="also print the scenes that stay wrong")
    parser.add_argument(
        "--proxy", metavar="PROGRAM", help="another version's unbake-proxy, to compare on the same scenes"
    )
    parser.add_argument("--write", type=Path, metavar="PAGE", help="put the tables into this Markdown file")
    options = parser.parse_args()

    scenes = []
    for wanted in options.only:
        if site := re.fullmatch(r"site-(\d+)", wanted):
            scenes.append(generate_site(int(site[1]), options.seed))
            continue
        named = [scene for scene in named_scenes() if scene.name.startswith(wanted)]
        if not named and not wanted.isdecimal():
            parser.error(f"no scene's name starts with {wanted!r}")
        scenes += named or with_twins([generate(int(wanted), options.seed)])
    if not options.only:
        scenes = [] if options.no_named else named_scenes()
        scenes += with_twins(generate(number, options.seed) for number in range(options.scenes))
        scenes += [generate_site(number, options.seed) for number in range(options.sites)]

    verdicts = []

    def tell(verdict: Verdict) -> None:
        verdicts.append(verdict)
        is_miss = options.misses and not verdict.is_right_proxied
        is_lost = verdict.worse - verdict.scene.contested or verdict.worse_at_times
        if options.only or verdict.has_failed or is_lost or verdict.has_hung or is_miss:
            print(verdict, flush=True)

    started = time.monotonic()
    command = [options.proxy] if options.proxy else UNBAKE_PROXY
    try:
        output = play(scenes, command=command, is_verbose=bool(options.only), on_verdict=tell).warnings
    except KeyboardInterrupt:
        _report(verdicts)
        return 130
    if options.only:
        print("\n".join(line for line in output if "favicon" not in line and "unbake:" in line))
    else:
        _report(verdicts)
        print(
            f"\n{time.monotonic() - started:.0f} s. The proxies printed {len(output)} lines.",
            *output[:40],
            sep="\n",
        )
    if options.write:
        tables.write_into(options.write)
    has_warned = bool(output) and not options.only
    return 1 if has_warned or any(verdict.has_failed for verdict in verdicts) else 0


if __name__ == "__main__":
    sys.exit(main())
