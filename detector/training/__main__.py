"""The trainer's command line."""

import argparse
import hashlib
from pathlib import Path

from training.build import build_model
from training.languages import SHIPPED_TABLE, read_table
from unbake._methods.model import MODEL_PATH


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description="Build unbake's model file.")
    parser.add_argument("--table", type=Path, default=SHIPPED_TABLE, help="the table of languages")
    parser.add_argument("--output", type=Path, default=Path(MODEL_PATH), help="the model file to write")
    arguments = parser.parse_args()
    try:
        model = build_model(read_table(arguments.table))
    except (OSError, ValueError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
    # A running process has the old file mapped, so replace it rather than write into it.
    draft = arguments.output.with_suffix(".part")
    draft.write_bytes(model)
    draft.replace(arguments.output)
    print(f"{arguments.output}: {len(model):,} bytes, SHA-256 {hashlib.sha256(model).hexdigest()}")


if __name__ == "__main__":
    main()
