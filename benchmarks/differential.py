"""Plays scenes twice in a real browser, direct and through unbake-proxy, and compares each with its truth.

    python -m benchmarks.differential                       the named scenes and 5,000 generated ones
    python -m benchmarks.differential 1234 frame-inherits   these alone, in full, with the proxy's decisions

Exits with 1 if a scene is made worse, a named scene does not come right, or a proxy warns.
"""

import argparse
import sys
import time
from collections.abc import Callable, Sequence

from benchmarks import tables
from tests.harness.differential.cross import generate
from tests.harness.differential.named import named_scenes
from tests.harness.differential.scene import Scene
from tests.harness.differential.stage import Verdict, play
from tests.harness.rig import UNBAKE_PROXY

_HEADING = ("Scenes", "Right direct", "Made worse", "Wrong direct", "Of those, came right")


def _row(name: str, verdicts: Sequence[Verdict]) -> list[object]:
    came_right = [verdict.is_right_proxied for verdict in verdicts if not verdict.is_right_direct]
    share = f"{sum(came_right)} ({tables.percent(came_right)}%)" if came_right else "-"
    worse = sum(bool(verdict.worse) for verdict in verdicts)
    return [name, len(verdicts), len(verdicts) - len(came_right), worse, len(came_right), share]


def _report(verdicts: Sequence[Verdict]) -> None:
    generated = [verdict for verdict in verdicts if not verdict.scene.must_come_right]
    named = [verdict for verdict in verdicts if verdict.scene.must_come_right]
    tables.show("All scenes", ("", *_HEADING), [_row("Generated", generated), _row("Named", named)])
    groupings: dict[str, Callable[[Scene], str]] = {
        "mode": lambda scene: str(scene.setup),
        "browser": lambda scene: scene.browser,
        "kind": lambda scene: scene.facets["kind"],
        "timing": lambda scene: scene.facets["timing"],
    }
    for title, group_of in groupings.items():
        groups = sorted({group_of(verdict.scene) for verdict in generated})
        rows = [_row(name, [one for one in generated if group_of(one.scene) == name]) for name in groups]
        tables.show(f"Generated scenes by {title}", ("", *_HEADING), rows)
    remarks: dict[str, Callable[[Verdict], object]] = {
        "Made worse": lambda verdict: verdict.worse,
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
    parser.add_argument("only", nargs="*", metavar="SCENE", help="a number, or the start of a name")
    parser.add_argument("--scenes", type=int, default=5000, help="how many to generate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-named", action="store_true", help="play generated scenes only")
    parser.add_argument("--misses", action="store_true", help="also print the scenes that stay wrong")
    parser.add_argument("--proxy", metavar="PROGRAM", help="another install's unbake-proxy")
    parser.add_argument("--skip-mode", metavar="MODE", help="leave out a mode, which that install may lack")
    options = parser.parse_args()

    scenes = []
    for wanted in options.only:
        named = [scene for scene in named_scenes() if scene.name.startswith(wanted)]
        if not named and not wanted.isdecimal():
            parser.error(f"no scene's name starts with {wanted!r}")
        scenes += named or [generate(int(wanted), options.seed)]
    if not options.only:
        scenes = [] if options.no_named else named_scenes()
        scenes += [generate(number, options.seed) for number in range(options.scenes)]
    scenes = [scene for scene in scenes if scene.setup.mode != options.skip_mode]

    verdicts = []

    def tell(verdict: Verdict) -> None:
        verdicts.append(verdict)
        is_miss = options.misses and not verdict.is_right_proxied
        if options.only or verdict.has_failed or verdict.worse_at_times or verdict.has_hung or is_miss:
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
    has_warned = bool(output) and not options.only
    return 1 if has_warned or any(verdict.has_failed for verdict in verdicts) else 0


if __name__ == "__main__":
    sys.exit(main())
