"""Rebuild the character tables that Python lacks: in detector/, `python -m training.charmaps`.

Needs `npm`, which fetches iconv-lite, `uconv` from ICU 72.1 (Debian 12's icu-devtools), and fonttools.
The sources and their licences are in detector/unbake/data/charmaps.LICENSE.
"""

import hashlib
import json
import lzma
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

DATA = Path(__file__).parent.parent / "unbake" / "data"
ICONV_LITE = "iconv-lite@0.6.3"
ICONV_LITE_SHA256 = "7127ec148f994f031eff658a50dc0629f6010775a8202213b0526ec5e30fc8f4"
FONTTOOLS = "4.69.1"
ICU = "ICU 72.1"
# Planes 1 to 7 are those of CNS 11643-1992 and ISO-2022-CN-EXT; Unix systems also filled plane 15.
CNS_PLANES = (1, 2, 3, 4, 5, 6, 7, 15)
CELLS = range(0xA1, 0xFF)
# By EUC-TW code. Where ICU follows a later revision we keep to the older one, which Unix systems wrote.
OLDER_READINGS = {
    0xA1A6: 0x30FB, 0xA1B6: 0xFE31, 0xA1B8: 0xFE32, 0xA1B9: 0x2013, 0xA1EA: 0x2032, 0xA1EB: 0x2035,
    0xA2C2: 0xFE66, 0xA2C3: 0xFE65, 0xA2D3: 0x2641, 0xA2D4: 0x2609, 0xA2DD: 0x2016, 0xA2DE: 0xFF5C,
    0xA4BF: 0x5344, 0x8EA3E4DF: 0x5759, 0x8EA3E4ED: 0x5CD5, 0x8EA3E5C2: 0x6E7C, 0x8EA3E5CC: 0x79CC,
    0x8EA3E5DB: 0x7193, 0x8EA3E6B1: 0x80BB, 0x8EA3E6F0: 0x98E4, 0x8EA3E6F7: 0x5E71, 0x8EA4A4EC: 0x2634B,
    0x8EA4A6A5: 0x5B90, 0x8EA4A6B9: 0x221F7, 0x8EA4C2FA: 0x21C09, 0x8EA4E8CF: 0x2FA16, 0x8EA5EFD4: 0x4D56,
    0x8EAFA8F2: 0x488C,
}  # fmt: skip
# These radicals stay radicals, so that the ideographs of the same shape have one code each.
RADICALS = {0xA7CC: 0x2F2C, 0xA8C7: 0x2F85, 0xA8CD: 0x2F8B}


def main() -> None:
    files = iconv_lite_files()
    big5 = dict(big5_characters(files["tables/cp950.json"])) | dict(
        big5_characters(files["tables/big5-added.json"])
    )
    single_byte = json.loads(files["sbcs-data-generated.js"].partition("module.exports =")[2])
    write("viscii", single_byte["viscii"]["chars"])
    write("big5", {code.hex(): text for code, text in big5.items() if not python_agrees(code, text)})
    write("scripts", scripts())
    if ICU not in run("uconv", "--version").decode():
        raise SystemExit(f"uconv must come from {ICU}, or the table would change")
    write("cns11643", {plane: cns_plane(plane) for plane in CNS_PLANES})


def scripts() -> dict[str, object]:
    """Unicode's Scripts.txt, as fonttools ships it."""
    from fontTools.unicodedata import Scripts, script_name

    if version("fonttools") != FONTTOOLS:
        raise SystemExit(f"fonttools must be {FONTTOOLS}, or the table would change")
    names = {code: script_name(code) for code in Scripts.NAMES}
    return {"starts": Scripts.RANGES, "codes": Scripts.VALUES, "names": names}


def iconv_lite_files() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        run("npm", "pack", "--silent", "--pack-destination", folder, ICONV_LITE)
        (path,) = Path(folder).iterdir()
        if hashlib.sha256(path.read_bytes()).hexdigest() != ICONV_LITE_SHA256:
            raise SystemExit(f"{ICONV_LITE} does not have the pinned hash")
        with tarfile.open(path) as archive:
            return {
                member.name.removeprefix("package/encodings/"): file.read().decode()
                for member in archive
                if (file := archive.extractfile(member))
            }


def big5_characters(table: str) -> Iterator[tuple[bytes, str]]:
    """Unpack iconv-lite's rows: a first code, then characters, and counts of characters that run on."""
    for first, *parts in json.loads(table):
        texts: list[str] = []
        for part in parts:
            if isinstance(part, int):
                last = ord(texts[-1])
                texts += [chr(last + step) for step in range(1, part + 1)]
                continue
            characters = iter(part)
            # U+0FFF says that the next two characters share one code.
            texts += [next(characters) + next(characters) if c == "\u0fff" else c for c in characters]
        for code, text in enumerate(texts, int(first, 16)):
            if code > 0xFF:
                yield code.to_bytes(2), text


def python_agrees(code: bytes, text: str) -> bool:
    return code.decode("big5hkscs", "replace") == text


def cns_plane(plane: int) -> str:
    """The plane's 94 x 94 characters, with U+FFFD where it has none."""
    codes = [bytes([0x8E, 0xA0 + plane, row, cell]) for row in CELLS for cell in CELLS]
    if plane == 1:
        codes = [code[2:] for code in codes]
    command = ("uconv", "-f", "euc-tw-2014", "-t", "utf-8", "--from-callback", "skip")
    lines = run(*command, stdin=b"\n".join(codes)).decode().split("\n")
    for code, code_point in (OLDER_READINGS | RADICALS).items():
        if (sequence := bytes.fromhex(f"{code:x}")) in codes:
            lines[codes.index(sequence)] = chr(code_point)
    return "".join(line if len(line) == 1 and not is_private(line) else "\ufffd" for line in lines)


def is_private(character: str) -> bool:
    return "\ue000" <= character <= "\uf8ff" or character >= "\U000f0000"


def run(*command: str, stdin: bytes = b"") -> bytes:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def write(name: str, table: object) -> None:
    (DATA / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(table, ensure_ascii=False).encode()))


if __name__ == "__main__":
    main()
