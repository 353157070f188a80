"""unbake and its peers, each as a function from bytes to a label."""

from collections.abc import Callable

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
# chardet is more accurate on web text when it is kept to the web's encodings.
WEB_CHARDET = (
    "import chardet",
    "chardet.detect(body, encoding_era=chardet.EncodingEra.MODERN_WEB)['encoding']",
)


def detector(set_up: str, call: str) -> Detect:
    names: dict[str, Detect] = {}
    exec(f"{set_up}\ndetect = lambda body: {call}", names)
    return names["detect"]
