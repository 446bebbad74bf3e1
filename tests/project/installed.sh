#!/usr/bin/env bash
# Usage: installed.sh CMAKE BUILD_DIRECTORY. An installed tree works after it has been moved.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "error: line $LINENO failed" >&2' ERR

# By component, which leaves the manifest of the user's own installation alone.
for component in program cuda; do
  "$1" --install "$2" --prefix "$work/first" --component "$component" >/dev/null
done
tree="$work/moved here"
mv "$work/first" "$tree"
PATH=$tree/bin:$PATH
cd "$work"

version=$(trainer --version)
for row in '^trainer [0-9]' '^commit ' '^backends  *cpu' '^MPI ' '^oneDNN '; do grep -q "$row" <<<"$version"; done
[[ ! -f $2/libtrainer_cuda.so ]] || grep -q '^cuDNN ' <<<"$version"

trainer --config "$tree/share/trainer/configs/synthetic.yaml" --ranks 2 --quiet | grep -q '"finished"'

# shellcheck source=scripts/completion.bash
source "$tree/share/bash-completion/completions/trainer"
completions() {
  COMP_WORDS=(trainer "$@") COMP_CWORD=$#
  _trainer
  echo "${COMPREPLY[*]}"
}
[[ $(completions sw) == sweep ]]
[[ $(completions --dry) == --dry-run ]]
[[ $(completions sweep --jo) == --jobs ]]
[[ $(completions eval runs --split t) == "test train" ]]

for command in $(completions ""); do
  trainer "$command" --help | grep -A1 '^Example:' | grep -q 'trainer '
done
