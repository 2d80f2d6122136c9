#!/usr/bin/env bash
# Prints a word's neighbors in a context. grpcurl learns the API from the server, by reflection.
#
#   ./neighbors.sh localhost:50051 apple "Apple released new software for its phones"
#
# It needs grpcurl and jq. POLYSEME_API_KEY gives the key, if the server needs one.
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: neighbors.sh ADDRESS WORD [CONTEXT]" >&2; exit 2; }

options=(-plaintext -emit-defaults -max-time 30)
if [ -n "${POLYSEME_API_KEY:-}" ]; then
    # grpcurl fills in the variable itself, which keeps the key off its command line.
    options+=(-expand-headers -H 'authorization: Bearer ${POLYSEME_API_KEY}')
fi

jq -n --arg word "$2" --arg text "${3:-}" \
    '{query: {positive: [{$word}], k: 5, context: (if $text == "" then null else {$text} end)}}' |
    grpcurl "${options[@]}" -d @ "$1" polyseme.v1.PolysemeService/Neighbors |
    jq -r '.result.neighbors[] | [.word, .score] | @tsv'
