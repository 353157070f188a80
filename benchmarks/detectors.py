"""unbake and its peers, each as a function from bytes to a label."""

from collections.abc import Callable
from importlib.util import find_spec

Detect = Callable[[bytes], str | None]

# Source text, so that the cold-start benchmark can run the same call in a new process.
CALLS = {
    "unbake": ("import unbake", "unbake.detect(body).encoding"),
    "chardet": ("import chardet", "chardet.detect(body)['encoding']"),
    "chardetng-py": ("import chardetng_py", "chardetng_py.detect(body, allow_utf8=True)"),
    "turbohtml": ("import turbohtml.detect", "turbohtml.detect.detect(body).encoding"),
    "faust-cchardet": ("import cchardet", "cchardet.detect(body)['encoding']"),
    "charset-normalizer": ("import charset_normalizer", "charset_normalizer.detect(body)['encoding']"),
}
if find_spec("charset_normalizer_rs"):  # The bench extra has it only up to Python 3.12.
    CALLS["charset-normalizer-rs"] = ("import charset_normalizer_rs", "charset_normalizer_rs.detect(body)")
# chardet is more accurate on web text when it is kept to the web's encodings.
_WEB_CODECS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be gb18030 big5 cp932 cp949 euc-jp iso-2022-jp cp874 "
    "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 iso8859-2 iso8859-4 iso8859-5 iso8859-6 "
    "iso8859-7 iso8859-8 iso8859-13 koi8-r koi8-u cp866 cp855 mac-cyrillic"
)
WEB_CHARDET = (
    f"import chardet; web = {_WEB_CODECS!r}.split()",
    "chardet.detect(body, include_encodings=web)['encoding']",
)


def detector(set_up: str, call: str) -> Detect:
    names: dict[str, Detect] = {}
    exec(f"{set_up}\ndetect = lambda body: {call}", names)
    return names["detect"]
