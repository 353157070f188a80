#!/usr/bin/env bash
# Runs the detector's tests on a kernel built with AddressSanitizer and UndefinedBehaviorSanitizer.
# Usage: sanitize.sh PYTHON, where PYTHON has unbake's test extra. Needs gcc.
set -euo pipefail
python=$1
cd "$(dirname "$0")/../.."
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT

# A copy of the package, so that the installed kernel stays as it is.
cp -r detector/unbake "$copy"
rm -f "$copy"/unbake/*.so
headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
gcc -O1 -g -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all -shared -fPIC \
    -DPy_LIMITED_API=0x030B0000 -isystem "$headers" detector/kernel/*.c -o "$copy/unbake/_kernel.abi3.so"

# With malloc, the sanitizer sees the end of every body. Python keeps memory at exit by design.
sanitized() {
    LD_PRELOAD=$(gcc -print-file-name=libasan.so) ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc \
        PYTHONPATH=$copy "$python" "$@"
}
sanitized -c 'import sys, unbake._kernel as kernel; assert kernel.__file__.startswith(sys.argv[1])' "$copy"
sanitized -m pytest -q --capture=sys -o pythonpath="$copy . tests" \
    tests/library/methods tests/library/detection/test_{detect,pieces,language}.py
