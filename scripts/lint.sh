#!/usr/bin/env bash
# Checks formatting, lints and types. It needs a configured build/, such as scripts/test.sh leaves.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"
cd "$root"

# Older versions also search the system's headers, which takes twice as long.
tidy=clang-tidy-22
install_packages git clang-format "$tidy" shellcheck python3-venv
tools=build/lint-tools
[[ -x $tools/bin/pip ]] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check --requirement scripts/lint-requirements.txt

files() { git ls-files -z --cached --others --exclude-standard "$@"; }

files '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror
files '*.sh' '*.bash' '*.sbatch' .ci/run | xargs -0 shellcheck
"$tools/bin/ruff" check
"$tools/bin/ruff" format --check
files '*.py' ':!tests/' | xargs -0 "$tools/bin/mypy"
# Kernels are read as the tests' emulation compiles them. Without CUDA the build has neither.
built=('*.cpp' '*.cu')
[[ -f build/libtrainer_cuda.so ]] || built+=(':!lib/cuda' ':!tests/cuda')
# GCC's headers hold omp.h.
files "${built[@]}" |
  xargs -0 -n 1 -P "$(nproc)" "$tidy" -p build --quiet --extra-arg="-idirafter$(g++ -print-file-name=include)"
echo "lint: clean"
