"""Builds the C kernel. Where that fails, unbake installs without it and runs its Python reference."""

import os
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup

# setuptools wants paths from the folder being built, which is this one or its parent.
KERNEL = Path(os.path.relpath(Path(__file__).parent / "kernel"))
# One build serves every Python from 3.11, but for the free-threaded ones, which have no stable ABI.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

setup(
    ext_modules=[
        Extension(
            "unbake._kernel",
            sources=sorted(path.as_posix() for path in KERNEL.glob("*.c")),
            depends=[(KERNEL / "kernel.h").as_posix()],
            extra_compile_args=[] if sys.platform == "win32" else ["-O3", "-fvisibility=hidden"],
            define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
            py_limited_api=STABLE_ABI,
            optional=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
