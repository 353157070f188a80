"""What `unbake_mode=repair` makes of true and false labels on real pages, through a real mitmdump.

python -m benchmarks.labels CORPUS
"""

import argparse
import itertools
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import corpus, tables
from benchmarks.corpus import Case
from tests.harness.rig import Origin, Proxy, Reply
from unbake._encodings.labels import require_encoding

# The label that is most easily put in place of each encoding's own.
_NEIGHBOURS = {
    "cp1250": "ISO-8859-2", "cp1251": "KOI8-R", "cp1252": "windows-1250", "cp1253": "ISO-8859-7",
    "cp1254": "ISO-8859-3", "cp1255": "ISO-8859-8-I", "cp1256": "ISO-8859-6", "cp1257": "ISO-8859-4",
    "cp866": "windows-1251", "cp932": "EUC-JP", "cp949": "GB2312", "big5hkscs": "GB2312",
    "gb18030": "Big5", "iso2022_jp": "Shift_JIS", "iso8859_2": "windows-1250", "iso8859_4": "windows-1257",
    "iso8859_5": "windows-1251", "iso8859_7": "windows-1253", "iso8859_13": "ISO-8859-4",
    "euc_jp": "Shift_JIS", "koi8_r": "windows-1251", "utf-8": "GB2312",
}  # fmt: skip
_COMMON = ("windows-1251", "GB2312", "Shift_JIS", "EUC-KR", "Big5", "ISO-8859-2", "windows-1256", "KOI8-R")

_site_numbers = itertools.count()


def read_right(proxy: Proxy, origin: Origin, case: Case, label: str, *, in_meta: bool) -> bool:
    """Whether a browser would show the page's true text. Each request is for a new site."""
    meta = f'<meta charset="{label}">'.encode() * in_meta
    sent = Reply(meta + case.body, [("Content-Type", "text/html" + f"; charset={label}" * (not in_meta))])
    got = proxy.get(origin.serve(sent, host=f"s{next(_site_numbers)}.test", path="/"))
    charset = dict(got.headers)["Content-Type"].partition("charset=")[2] or label
    assert isinstance(got.body, bytes) and case.encoding
    return corpus.rendered(got.body, charset) == corpus.rendered(meta + case.body, case.encoding)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--write", type=Path, metavar="PAGE", help="put the table into docs/figures.md")
    arguments = parser.parse_args()
    pages = corpus.load_sets(arguments.corpus, ("pages",))["pages"]
    chance = random.Random(0)
    false_labels: dict[str, Callable[[Case], str | None]] = {
        "False: ISO-8859-1": lambda case: "ISO-8859-1",
        "False: UTF-8": lambda case: "UTF-8",
        "False: a neighbour": lambda case: _NEIGHBOURS.get(case.encoding or ""),
        "False: a common one at random": lambda case: chance.choice(_COMMON),
    }
    trials = {"True": [(case, require_encoding(case.encoding or "")) for case in pages]}
    for name, choose in false_labels.items():
        labelled = [(case, choose(case)) for case in pages]
        trials[name] = [
            (case, label) for case, label in labelled if label and not corpus.is_right(case, label)
        ]

    rows, misses = [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        Origin() as origin,
        Proxy(Path(folder), "-q", ports=[origin.port], unbake_mode="repair", unbake_db="off") as proxy,
    ):
        for name, trial in trials.items():
            in_header, in_meta = (
                [read_right(proxy, origin, case, label, in_meta=in_meta) for case, label in trial]
                for in_meta in (False, True)
            )
            rows.append((name, len(trial), tables.percent(in_header), tables.percent(in_meta)))
            misses += [
                (name, case.id, case.encoding, label)
                for (case, label), *rights in zip(trial, in_header, in_meta, strict=True)
                if not all(rights)
            ]
    tables.show("Pages that read right, %", ("Label", "Pages", "In the header", "In a meta tag"), rows)
    tables.show("Misses", ("Trial", "Case", "Truth", "Label"), misses)
    if arguments.write:
        tables.write_into(arguments.write)


if __name__ == "__main__":
    main()
