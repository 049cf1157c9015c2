#!/usr/bin/env bash
# Times the same check of a Bevy game with each way of copying it: a fork, a fork with threads, and snapshots under Wine.
# It fails unless all of them report the same bugs.
set -euo pipefail
cd "$(dirname "$0")/.."
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
build=(cargo build --profile test -p tickscope-bevy --no-default-features --features assets,seeded-entropy --example coin_run)
"${build[@]}"
.ci/cross windows "${build[@]}"
linux=("$CARGO_TARGET_DIR/debug/examples/coin_run")
windows=("$PWD/.ci/cross" windows wine "$CARGO_TARGET_DIR/x86_64-pc-windows-gnu/debug/examples/coin_run.exe")
bugs=(camera message wind cloud pet balloon jump)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Takes a label, and the command that starts the game.
measure() {
  TICKSCOPE="record run.ron" "${@:2}" >/dev/null 2>&1
  local began=$EPOCHREALTIME
  TICKSCOPE="check run.ron --json" "${@:2}" >report.json 2>/dev/null || true
  python3 - "$1" "$began" "$EPOCHREALTIME" <<'PYTHON'
import json, os, sys

label, seconds = sys.argv[1], float(sys.argv[3]) - float(sys.argv[2])
report = json.load(open("report.json"))
found = sorted([own.get("cause") or own["finding"], *own["names"]] for own in report["findings"] + report["hints"])
if not os.path.exists("first.json"):
    json.dump([seconds, found], open("first.json", "w"))
with_fork, found_with_fork = json.load(open("first.json"))
print(f"{label}: {len(found)} bugs in {seconds:.1f} s, {seconds / with_fork:.2f} times as long as with a fork")
assert found and found == found_with_fork, found
PYTHON
}

measure "A fork" "${linux[@]}" "${bugs[@]}"
measure "A fork, with threads" "${linux[@]}" "${bugs[@]}" thread
measure "Snapshots under Wine" "${windows[@]}" "${bugs[@]}"
measure "Snapshots under Wine, with threads" "${windows[@]}" "${bugs[@]}" thread
