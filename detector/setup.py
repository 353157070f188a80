"""Builds the C kernel. Where that fails, unbake installs without it and runs its Python reference."""

import os
import sys
from pathlib import Path

from setuptools import Extension, setup

# setuptools wants paths from the folder being built, which is this one or its parent.
KERNEL = Path(os.path.relpath(Path(__file__).parent / "kernel"))

setup(
    ext_modules=[
        Extension(
            "unbake._kernel",
            sources=sorted(path.as_posix() for path in KERNEL.glob("*.c")),
            depends=[(KERNEL / "kernel.h").as_posix()],
            extra_compile_args=[] if sys.platform == "win32" else ["-O3", "-fvisibility=hidden"],
            py_limited_api=True,
            optional=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
