#!/bin/sh
# Lints and type-checks everything that is not Rust.
set -eu
cd "$(dirname "$0")/.."

find .ci benches containers scripts src tests -type f ! -path '*/fixtures/*' \
    \( -name '*.sh' -o -name run -o -name 'hip-clang++' \) -exec shellcheck {} +

assets=src/report/html/assets
tsc -p "$assets"
# The page loads these files into one scope.
cat "$assets"/*.js | NODE_PATH=/usr/share/nodejs eslint --stdin --stdin-filename "$assets/all.js"
