"""The table of languages that the model is built from."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from unbake._encodings.labels import require_encoding
from unbake._encodings.table import ENCODINGS

SHIPPED_TABLE = Path(__file__).with_name("languages.toml")


@dataclass(frozen=True)
class LanguageRow:
    tag: str
    sources: dict[str, float]
    share: float = 0.5
    encodings: dict[str, float] = field(default_factory=dict)
    respell: dict[str, float] = field(default_factory=dict)
    words_per_run: float = 1
    text: list[str] = field(default_factory=list)
    cldr: bool = False
    dotless_i: bool = False
    own_display: bool = False
    folder: Path = Path()  # what the paths in `sources` are relative to


def read_table(path: Path) -> list[LanguageRow]:
    rows = []
    table = tomllib.loads(path.read_text("utf-8-sig"))
    for number, fields in enumerate(table.get("language", []), 1):
        fields.setdefault("cldr", table.get("cldr", False))
        try:
            weights = {require_encoding(label): n for label, n in fields.pop("encodings", {}).items()}
            rows.append(LanguageRow(**fields, encodings=_checked(weights), folder=path.parent))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path}, language {number}: {error}") from error
    if not rows:
        raise ValueError(f"{path} has no [[language]] row")
    return rows


def _checked(weights: dict[str, float]) -> dict[str, float]:
    for name, weight in weights.items():
        if not ENCODINGS[name].is_legacy:
            raise ValueError(f"leave out {name}: it is detected for every language")
        if weight <= 0:
            raise ValueError(f"the weight of {name} must be above 0")
    # The two share a decoder, so the model holds them as one.
    return {"GBK" if name == "gb18030" else name: weight for name, weight in weights.items()}
