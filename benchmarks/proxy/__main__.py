"""Measure the proxy, with real mitmdump processes on loopback. Linux only.

overhead   requests a second and CPU time, beside bare mitmdump (needs the corpus)
memory     peak memory on huge transfers, and the console's memory over many pages
waiting    how long clients wait beside a huge page, and for a first byte
soak       a long run of mixed responses, then kills
"""

import argparse
from pathlib import Path

from benchmarks import tables
from benchmarks.proxy import memory, overhead, soak, waiting
from benchmarks.proxy.setting import new_setting

_PARTS = {"overhead": overhead, "memory": memory, "waiting": waiting, "soak": soak}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.proxy", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=_PARTS, metavar="PART")
    parser.add_argument("--beside", type=Path, metavar="CLONE", help="also run the version in CLONE/.venv")
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"), help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=60, help="of overhead (default: %(default)s)")
    parser.add_argument("--mix", action="append", choices=overhead.MIXES, help="of overhead; repeatable")
    parser.add_argument("--responses", type=int, default=30_000, help="of soak (default: %(default)s)")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="put the tables into this Markdown file")
    options = parser.parse_args()
    for part in options.parts:
        with new_setting(options) as setting:
            _PARTS[part].run(setting)
        if options.write:
            tables.write_into(options.write)


main()
