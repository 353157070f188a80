#!/usr/bin/env bash
# Fuzzes the kernel under AddressSanitizer and UndefinedBehaviorSanitizer. Findings stay in .cache/fuzz.
# Usage: run.sh PYTHON [SECONDS], where PYTHON has unbake. Needs clang and libFuzzer (Debian: libclang-rt-dev).
set -euo pipefail
python=$(realpath -s "$(command -v "$1")")
root=$(realpath "$(dirname "$0")/../../..")
kernel=$root/detector/kernel
mkdir -p "$root/.cache/fuzz/found"
cd "$root/.cache/fuzz"

"$python" - <<'PYTHON'
from array import array
from pathlib import Path

from unbake._methods.model import load_model
from unbake._methods.tuning import TUNING

for number, table in enumerate(load_model().tables):
    Path(f"table{number}").write_bytes(table)
Path("tuning").write_bytes(array("i", TUNING))
PYTHON
printf '"%s"\n' '<meta ' charset '<?xml' encoding '<!--' '-->' '<script>' '</script>' '<style>' '</style>' \
    '<template>' '<form ' '<iframe>' '<![CDATA[' '~{' '&#257;' '&#x3b1;' '&thetasym;' >words

mapfile -t sources < <(find "$kernel" -name '*.c' ! -name module.c)
# Tracing every comparison would slow the scoring loops severalfold, and the words above reach the same branches.
clang -O2 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -fno-sanitize-coverage=trace-cmp \
    "${sources[@]}" -o fuzzer
./fuzzer -max_total_time="${2:-900}" -max_len=9000 -timeout=5 -dict=words -print_final_stats=1 \
    found "$root/sample_pages"
