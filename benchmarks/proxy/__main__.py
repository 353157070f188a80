"""Measure the proxy, with real mitmdump processes on loopback. Linux only.

overhead   requests a second and CPU time, beside bare mitmdump (needs --corpus)
"""

import argparse
from pathlib import Path

from benchmarks.proxy import overhead
from benchmarks.proxy.setting import new_setting

_PARTS = {"overhead": overhead}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.proxy", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=_PARTS, metavar="PART")
    parser.add_argument("--beside", type=Path, metavar="CLONE", help="also run the version in CLONE/.venv")
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"), help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=60, help="of overhead (default: %(default)s)")
    parser.add_argument("--mix", action="append", choices=overhead.MIXES, help="of overhead; repeatable")
    options = parser.parse_args()
    for part in options.parts:
        with new_setting(options) as setting:
            _PARTS[part].run(setting)


main()
