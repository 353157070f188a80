"""Both distributions build the C kernel in the same way."""

import runpy

runpy.run_path("detector/setup.py", run_name="__main__")
