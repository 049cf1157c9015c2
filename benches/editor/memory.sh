#!/bin/sh
# Runs the editor for ten minutes on a scene with steady churn, and prints its memory every 20 seconds.
# Linux only, and it needs a display. usage: benches/editor/memory.sh target/release/tickscope
TICKSCOPE_CONFIG=$(mktemp -d)
export TICKSCOPE_CONFIG
"$1" "$(dirname "$0")/churn.ron" &
editor=$!
trap 'kill "$editor"; rm -r "$TICKSCOPE_CONFIG"' EXIT
for seconds in $(seq 20 20 600); do
    sleep 20
    awk -v seconds="$seconds" '/RssAnon/ { printf "%3d s  %d MB\n", seconds, $2 / 1024 }' "/proc/$editor/status" || exit
done
