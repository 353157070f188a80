"""Copies what was not converted, so that the output folder is whole."""

import os
import shutil
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from unbake._atomic_write import is_draft, replacing
from unbake._cli.convert.document import RefusedError
from unbake._cli.inputs import STDIN, Input, walk


def entries(paths: Sequence[str], output: Path) -> Iterator[Input]:
    """All that the paths hold, also hidden names, links and folders."""
    for name in paths:
        if os.path.isdir(name):  # noqa: PTH112
            for entry, relative in walk(name, skip=output, with_hidden=True):
                if not is_draft(entry.name):
                    yield Input(entry.path, relative, in_folder=True)
        elif name != STDIN and os.path.isfile(name):  # noqa: PTH113
            yield Input(name, Path(Path(name).name), in_folder=False)


def copy(source: Input, output: Path, inputs: Container[str], is_dry: bool) -> bool:
    """Whether it was a file or a link. Pipes, sockets and devices are left out."""
    origin, target = Path(source.name), output / source.relative
    is_link = source.in_folder and origin.is_symlink()
    if is_link:
        if target.is_symlink() and target.readlink() == origin.readlink():
            return True
        if os.path.realpath(target.parent) in inputs:
            raise RefusedError("the output would replace an input")
    elif origin.is_dir():
        if not is_dry:
            target.mkdir(parents=True, exist_ok=True)
            os.scandir(origin).close()  # so that a folder that we may not read is reported
        return False
    elif not origin.is_file():
        return False
    elif os.path.realpath(target) in inputs:
        raise RefusedError("the output would replace an input")
    if is_dry:
        return True
    target.parent.mkdir(parents=True, exist_ok=True)
    if is_link:
        if target.is_symlink():
            target.unlink()
        target.symlink_to(origin.readlink())
    else:
        with source.open() as file, replacing(target, origin.stat().st_mode & 0o777 | 0o200) as draft:
            shutil.copyfileobj(file, draft)
    return True
