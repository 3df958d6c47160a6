#!/bin/sh
# Lints and type-checks everything that is not Rust.
set -eu
cd "$(dirname "$0")/.."

find .ci benches containers scripts src tests -type f ! -path '*/fixtures/*' \
    \( -name '*.sh' -o -name run -o -name 'hip-clang++' \) -exec shellcheck {} +

for source in src/engine/worker/resident/*.c; do
    cc -fanalyzer -Wall -Wextra -Werror -DFOLDER='"folder"' -c "$source" -o /dev/null
done
cppcheck --quiet --error-exitcode=1 --enable=warning,style,portability -DFOLDER='"folder"' src/engine/worker/resident

assets=src/report/html/assets
tsc -p "$assets"
# The page loads these files into one scope.
cat "$assets"/*.js | NODE_PATH=/usr/share/nodejs eslint --stdin --stdin-filename "$assets/all.js"
