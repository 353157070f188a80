"""Generates examples of what pages have and books lack: frames, ruled lines, bullets and legal marks."""

import random
import re
import string
from collections.abc import Callable

EXAMPLES = 120
# The left end, the line, a joint and the right end of a table's top, middle and bottom; then its upright.
_STYLES = {
    ("┌─┬┐", "├─┼┤", "└─┴┘", "│"): 5,
    ("╔═╦╗", "╠═╬╣", "╚═╩╝", "║"): 3,
    ("╔═╤╗", "╟─┼╢", "╚═╧╝", "║"): 1,
    ("╒═╤╕", "╞═╪╡", "╘═╧╛", "│"): 0.5,
    ("╓─╥╖", "╟─╫╢", "╙─╨╜", "║"): 0.5,
}
_CASES: list[Callable[[str], str]] = [str, str.capitalize, str.upper]
_BLOCKS = "█▄▀░▒▓▌▐" * 3 + "███▄▄▀▀" * 2 + "▁▂▃▅▆▇▉▊▋▍▎▏◢◣◤◥"
# In a form, W is a name, w a word, h a word with soft hyphens and N a number. Brackets hold a choice of
# characters, and R after them repeats the chosen one as a ruled line.
_FORMS = (
    *("W[®®™]", "W[®™©]", "© N", "©N", "© W", "[§§¶] N", "[§¶]N", "§§ N"),
    *("N[°ºª]", "[Nn][°º] N", "[Nn][°º]N", "N[°º][CF]", "[°°°º][CCF]", "[°°°º][CCF]"),
    *("W [·•»›–—] W", "W [·•»›–—] W", "W [»»«] W", "W » W", "[·•»] W", "[·•]W"),
    *("w[—–…]w", "w…", "w[’´]s", "W[¹²³†]", "10[¹²³][¹²³]", "w [¿¡«„“”…] w"),
    *("h", "\xa0", "\xa0\xa0\xa0", "\xa0\xa0W", "W\xa0", "w\xa0w"),
    *("N [≤≥≈≠] N", "W [¦¬√∞] W", "[¯¯¸¨]R", "[—–·•…]R"),
)
# What the CJK encodings offer to any language, and what only their own use.
# F and G are W and N at full width.
_WIDE_FORMS = ("[■■□◆◆◇●●○◎▲△▼▽▶★★☆※※→]w", "[■◆●▶★☆※→] W", "\u3000")
_CJK_FORMS = (*_WIDE_FORMS, "・w", "[①②③④]w", "【w】", "\u3000\u3000w", "F", "Gw")
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def drawings(words: list[str], generator: random.Random) -> str:
    """Frames, tables, trees and bars in the characters of DOS, where neighbours connect."""
    lines = []
    for _ in range(EXAMPLES):
        *rules, upright = generator.choices(list(_STYLES), list(_STYLES.values()))[0]
        # The sampler keeps at most five of a long run.
        widths = [generator.randint(1, 5) for _ in range(generator.randint(1, 3))]
        for left, line, joint, right in map(list, rules):
            lines.append(left + joint.join(line * width for width in widths) + right)
        word = generator.choice(_CASES)(generator.choice(words))
        gap = generator.choice(["", " ", " "])
        lines.append(upright + gap + word + generator.choice(["", " "]) + upright + generator.choice(" ░▒"))
        lines.append(generator.choice("├└") + "─" * generator.randint(1, 3) + gap + word)
        lines.append(rules[0][1] * generator.randint(2, 5))
        lines.append("".join(generator.choice(_BLOCKS) * generator.randint(1, 4) for _ in widths * 2))
    return "\n".join(lines)


def marks(words: list[str], generator: random.Random, *, is_cjk: bool) -> str:
    def word() -> str:
        return generator.choice(words)

    def number() -> str:
        return str(int(10 ** generator.uniform(0, 3.4)))

    parts: dict[str, Callable[[], str]] = {
        "W": lambda: generator.choice([str.capitalize, str.capitalize, str.upper])(word()),
        "w": word,
        "h": lambda: "\xad".join(re.findall("...?|.", word() + word())),
        "N": number,
        "F": lambda: "".join(generator.choices(string.ascii_letters, k=4)).title().translate(_FULL_WIDTH),
        "G": lambda: number().translate(_FULL_WIDTH),
    }

    def fill(part: re.Match[str]) -> str:
        return generator.choice(part[1]) * (4 if part[2] else 1) if part[1] else parts[part[0]]()

    forms = generator.choices([*_FORMS, *_WIDE_FORMS, *_CJK_FORMS * (4 * is_cjk)], k=20 * EXAMPLES)
    return "\n".join(re.sub(r"\[(.+?)\](R?)|[WwhNFG]", fill, form) for form in forms)
