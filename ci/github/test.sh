#!/usr/bin/env bash
# Runs `sievert test` as the inputs of the action say. They come in the environment, so no input can alter this script.
set -euo pipefail

flags=()
[ -z "$SIEVERT_SHARD" ] || flags+=(--shard "$SIEVERT_SHARD")
if [ -n "$SIEVERT_SHARE" ]; then
  flags+=(--share "$SIEVERT_SHARE")
  [ "$SIEVERT_SHARE_WRITE" != true ] || flags+=(--share-write)
fi

# These two are written as for the shell, and may take several lines.
command=()
eval "flags+=($SIEVERT_FLAGS
)
command=($SIEVERT_COMMAND
)"
[ ${#command[@]} = 0 ] || flags+=(-- "${command[@]}")
# A test that reads the whole environment would depend on these.
unset SIEVERT_COMMAND SIEVERT_FLAGS SIEVERT_SHARD SIEVERT_SHARE SIEVERT_SHARE_WRITE
exec "$RUNNER_TEMP/sievert/bin/sievert" test "${flags[@]}"
