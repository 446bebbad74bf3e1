#!/usr/bin/env bash
# A folder of lib/ includes only from those that docs/architecture.md lists above it, and only the application from a backend.
set -euo pipefail
cd "$(dirname "$0")/../.."

# shellcheck disable=SC2016 # The backticks are Markdown's.
mapfile -t order < <(sed -n '/^## Folders/,/^## /s/^| \(`[^|]*\) |.*/\1/p' docs/architecture.md | grep -o '[a-z]\+')
diff <(printf '%s\n' "${order[@]}" | sort) <(find lib -mindepth 1 -maxdepth 1 -type d -printf '%f\n' | sort)

# Either form would get past the rule below.
if grep -rnE "^ *# *include *(\"[^\"]*\.\./|<($(IFS='|' && echo "${order[*]}"))/.*pp>)" lib; then
  echo 'error: write an include as "folder/file.hpp"' >&2
  exit 1
fi

above=()
for folder in "${order[@]}"; do
  allowed=$(IFS='|' && echo "${above[*]}${above:+|}$folder")
  if grep -rnE '^ *# *include *"[a-z]+/' "lib/$folder" | grep -vE "include \"($allowed)/"; then
    echo "error: lib/$folder may include only from $allowed" >&2
    exit 1
  fi
  [[ $folder == cpu || $folder == cuda ]] || above+=("$folder")
done
