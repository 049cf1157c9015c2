"""Plays, replays and checks the games that `test` builds. It needs a display, and the folder that holds the programs.

Each plugin game must replay exactly, have no finding or hint while it is correct, and have just the expected one with its
bug. This is also the benchmark of `check`: it prints the times as multiples of a plain replay of the same recording.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = Path(sys.argv[1]).resolve()
TAP = "keydown space sleep 0.15 keyup space"
PLUGIN_PLAY = (
    f"mousemove --window {{window}} 60 60 keydown d sleep 0.5 {TAP} sleep 0.6 {TAP} mousedown 1 sleep 0.2 mouseup 1 "
    f"sleep 0.4 {TAP} sleep 0.8 keyup d sleep 0.4 key Escape"
)
COIN_RUN_PLAY = f"keydown d sleep 0.7 {TAP} sleep 0.7 {TAP} sleep 0.7 {TAP} keyup d sleep 0.5 key Escape"


def start(game: list[str], command: str) -> subprocess.Popen[str]:
    """Starts a program with its arguments. Only `record` and `play` get the display."""
    assets = HERE / "plugins" if game[0] == "plugins" else HERE.parent / "examples/coin_run"
    variables = os.environ | {"TICKSCOPE": command, "BEVY_ASSET_ROOT": str(assets), "TICKSCOPE_SOCKETS": "sockets"}
    if not command.startswith(("record", "play")):
        del variables["DISPLAY"]
    program = [str(PROGRAMS / game[0]), *game[1:]]
    return subprocess.Popen(program, env=variables, text=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def record(game: list[str], title: str, play: str, look: Callable[[], None] | None = None) -> str:
    """Plays the game to its end, and returns what it printed. With `look`, that is called after the play, and then Escape
    ends the game."""
    recording = Path("run.ron")
    recording.unlink(missing_ok=True)
    process = start(game, "record run.ron")
    while not recording.exists() or recording.read_text().count("\nFrame") < 10:
        assert process.poll() is None, f"{game} has ended before its tenth frame"
        time.sleep(0.2)
    window = subprocess.check_output(["xdotool", "search", "--sync", "--name", f"^{title}$"], text=True).split()[0]
    # The window may close before the last key comes up, which xdotool takes for an error.
    subprocess.run(["xdotool", "windowfocus", window, "sleep", "0.3", *play.format(window=window).split()], check=False)
    if look:
        look()
        subprocess.run(["xdotool", "key", "Escape"], check=False)
    return process.communicate(timeout=60)[0]


def replay(game: list[str]) -> tuple[dict, float]:
    """How the replay ends, and the seconds that it took."""
    began = time.monotonic()
    ending = json.loads(start(game, "run run.ron --json").communicate()[0])
    assert ending["departure"] is None, f"{game} departs: {ending['departure']}"
    return ending, time.monotonic() - began


def check(game: list[str]) -> tuple[list[str], float | None, float]:
    """The findings and hints as they are printed, and the seconds until the first of them and until the end."""
    began = time.monotonic()
    process = start(game, "check run.ron")
    first_line = process.stdout.readline()
    first = time.monotonic() - began
    *reports, summary = (first_line + process.stdout.read()).split("\n\n")
    assert process.wait() in (0, 1) and "Checked" in summary and "failed" not in summary, f"{game}: {summary}"
    return reports, first if reports else None, time.monotonic() - began


# The words by which the readable report names a cause.
CAUSES = {
    "missing-dt": "dt is missing",
    "lost-input": "a press is lost",
    "chance-per-frame": "the same chance",
    "dropped-remainder": "drops its remainder",
}


def try_plugin(name: str, expected: str, system: str) -> None:
    def trial(*game: str) -> tuple[list[str], float, float]:
        """The reports, and the times until the first of them and until the end, in plain replays."""
        record([*game], "Plugin game", PLUGIN_PLAY)
        _, plain = replay([*game])
        reports, first, whole = check([*game])
        return reports, (first or whole) / plain, whole / plain

    reports, _, quiet = trial("plugins", name)
    assert not reports, f"{name} is correct, and has {reports}"
    reports, first, whole = trial("plugins", name, "bug")
    is_right = len(reports) == 1 and CAUSES.get(expected, expected) in reports[0] and f"`{system}`" in reports[0]
    assert is_right, f"{name} should have {expected} in {system}, and has {reports}"
    print(f"ok: {name}: first report {first:.1f}, whole check {whole:.1f}, without the bug {quiet:.1f}", flush=True)


def try_coin_run() -> None:
    game = ["windowed", "camera", "jump"]
    score = int(record(game, "Coin Run", COIN_RUN_PLAY))
    ending, _ = replay(game)
    replayed = next(entity["state"] for entity in ending["entities"] if entity["name"] == "Score")
    assert replayed == [score] and score > 0, (replayed, score)
    findings = [report for report in check(game)[0] if not re.match(r"\S+ \(hint\)", report)]
    assert len(findings) == 2 and "`follow_player`" in findings[0] and "`jump`" in findings[1], findings
    print(f"ok: coin_run: {ending['frame']} frames replayed to the same state, with both bugs found", flush=True)


def pixels_of(title: str) -> bytes:
    window = subprocess.check_output(["xdotool", "search", "--sync", "--name", f"^{title}$"], text=True).split()[0]
    dump = subprocess.check_output(["xwd", "-silent", "-id", window])[-4 * 480 * 270 :]
    return dump[0::4] + dump[1::4] + dump[2::4]


def try_play() -> None:
    """`play` must come to the very pixels that the game showed when it was recorded."""
    game, seen = ["plugins", "mine"], []
    record(game, "Plugin game", "keydown d sleep 1 keyup d sleep 1", lambda: seen.append(pixels_of("Plugin game")))
    process, began = start(game, "play run.ron"), time.monotonic()
    try:
        assert pixels_of("Plugin game .replay.") != seen[0], "the cart has not moved"
        while pixels_of("Plugin game .replay.") != seen[0]:
            assert time.monotonic() - began < 120, "`play` never shows what the game did"
            time.sleep(0.5)
    finally:
        process.kill()
    print("ok: play: the same pixels", flush=True)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    wanted = sys.argv[2:]
    for line in (HERE / "plugins/expected.txt").read_text().splitlines():
        if not wanted or line.split()[0] in wanted:
            try_plugin(*line.split())
    if not wanted or "coin_run" in wanted:
        try_coin_run()
    if not wanted or "play" in wanted:
        try_play()
