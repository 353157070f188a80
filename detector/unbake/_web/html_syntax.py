"""Regular expressions for the pieces of HTML, as a browser's tokenizer cuts them.

https://html.spec.whatwg.org/multipage/parsing.html#tokenization

No pattern backtracks, and a piece that is cut off runs to the end of the input. So a scan takes linear time.
Compile with FLAGS, as text or as bytes.
"""

import functools
import re

FLAGS = re.ASCII | re.IGNORECASE | re.DOTALL
SPACE = r"\t\n\f\r "
NAME_END = rf"(?=[{SPACE}/>])"


@functools.cache
def compiled(pattern: str) -> re.Pattern[bytes]:
    """For bytes. Each takes milliseconds to compile, and a program that reads only JSON needs none."""
    return re.compile(pattern.encode(), FLAGS)


def any_of(*choices: str) -> str:
    """Any number of these, with no backtracking."""
    # The choice that always fails resets the position, which Python before 3.11.5 forgets to do.
    return f"(?:{'|'.join(choices)}|(?!))*+"


ATTRIBUTE_NAME = rf"[^{SPACE}/>][^{SPACE}/>=]*+"
EQUALS = rf"[{SPACE}]*+=[{SPACE}]*+"
ATTRIBUTE_VALUE = rf""""[^"]*+"?|'[^']*+'?|[^{SPACE}>]*+"""
ATTRIBUTES = any_of(rf"[{SPACE}/]*+{ATTRIBUTE_NAME}(?:{EQUALS}(?:{ATTRIBUTE_VALUE}))?") + rf"[{SPACE}/]*+"
TAG_END = rf"{ATTRIBUTES}(?:>|\Z)"
TAG = rf"</?[a-z][^{SPACE}/>]*+{TAG_END}"
COMMENT = rf"<!--(?:-?>|{any_of('[^-]++', '-(?!-!?>)')}(?:--!?>)?)"
# A doctype, a processing instruction or a malformed end tag. Try COMMENT first.
BOGUS_COMMENT = r"<(?:[!?]|/(?![a-z]))[^>]*+>?"

# Old pages write `<!-- document.write("<script></script>") -->`, and that end tag does not end the script.
_SCRIPT_END = f"/script{NAME_END}"
_INSIDE_COMMENT = ("[^<-]++", "-(?!->)", f"<(?!{_SCRIPT_END})")
_NESTED_SCRIPT = f"<script{NAME_END}{any_of(*_INSIDE_COMMENT)}(?:<{_SCRIPT_END})?"
_SCRIPT_TEXT = any_of("[^<]++", f"<!(?=--){any_of(_NESTED_SCRIPT, *_INSIDE_COMMENT)}", f"<(?!{_SCRIPT_END})")
SCRIPT = f"<script{NAME_END}{TAG_END}{_SCRIPT_TEXT}"


def tag_named(names: str) -> str:
    """A start or end tag with one of these names, given with spaces between them."""
    return f"</?(?:{'|'.join(names.split())}){NAME_END}{TAG_END}"


def raw_text(names: str) -> str:
    """The start tag and content of an element inside which `<` starts no tag."""
    return "|".join(
        f"<{name}{NAME_END}{TAG_END}{any_of('[^<]++', f'<(?!/{name}{NAME_END})')}" for name in names.split()
    )


# What a reader never sees. The end tag of a script or style is not part of the match.
HIDDEN = f"{SCRIPT}|{raw_text('style')}|{COMMENT}"
