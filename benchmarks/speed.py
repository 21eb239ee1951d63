"""Times vidshake beside its peers on one 1080p H.264 clip, and prints a Markdown table.

Each time is the whole process's, and the best of some interleaved rounds. It needs ffmpeg on the
PATH; a peer that is missing is reported and left out. Run it on an idle Linux machine.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import av
import peers

TRANSCODE = "ffmpeg transcode, no shake"
PLAN_AN_HOUR = """
import numpy, vidshake
times = numpy.random.default_rng(0).uniform(0, 3600, 10_000).tolist()
plan = vidshake.plan(size="1920x1080", fps=60, to=3600, cues=map(vidshake.Cue, times))
plan.at(plan.times)
"""


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    output_mb: float
    copied: str


def measure(command: list[object], output: Path) -> Run:
    output.unlink(missing_ok=True)
    with tempfile.TemporaryFile() as printed:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.DEVNULL, stdout=printed, stderr=printed
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        printed.seek(0)
        last_line = printed.read().decode(errors="replace").strip().rpartition("\n")[2]
    if status:
        raise OSError(last_line)
    copied = ""
    if last_line.startswith("{"):
        report = json.loads(last_line)
        copied = f"{report['frames_copied'] / report['frames']:.0%}"
    output_mb = output.stat().st_size / 1e6 if output.exists() else 0
    return Run(seconds, usage.ru_maxrss * 1024 / 1e6, output_mb, copied)


def own_commands(clip: Path, long_clip: Path, output: Path) -> dict[str, list[object]]:
    def render(source: Path, *flags: object) -> list[object]:
        return [sys.executable, "-m", "vidshake", source, "-o", output, "--json", "--quiet", *flags]

    hit = ("--hit", f"{peers.HIT_SECONDS}@1")
    always = ("--preset", "explosion", "--hit", "0@1", "--decay", 0)
    return {
        "vidshake, one hit": render(clip, *hit),
        "vidshake, one hit, clip looped 10 times": render(long_clip, *hit),
        "vidshake, hits from the sound": render(clip),
        "vidshake, every frame (handheld)": render(clip, "--preset", "handheld"),
        "vidshake, every frame (explosion), no blur": render(clip, *always, "--blur", 0),
        "vidshake, every frame (explosion), blur 180": render(clip, *always),
        "vidshake, planning an hour with 10,000 hits": [sys.executable, "-c", PLAN_AN_HOUR],
        "vidshake --help": [sys.executable, "-m", "vidshake", "--help"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="1920x1080 H.264 with sound, 10 s or longer")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows to run")
    parser.add_argument("--moviepy", default=sys.executable, metavar="PYTHON")
    parser.add_argument("--videopython", default=sys.executable, metavar="PYTHON")
    given = parser.parse_args()
    with av.open(given.clip) as container:
        fps, seconds = float(container.streams.video[0].average_rate), container.duration / 1e6

    with tempfile.TemporaryDirectory() as folder:
        output, long_clip = Path(folder, "out.mp4"), Path(folder, "long.mp4")
        loop = ["ffmpeg", "-v", "error", "-stream_loop", "9", "-i", given.clip, "-c", "copy"]
        subprocess.run([*loop, long_clip], check=True)
        others = peers.commands(
            given.clip,
            output,
            fps=fps,
            seconds=seconds,
            moviepy=given.moviepy,
            videopython=given.videopython,
        )
        commands = own_commands(given.clip, long_clip, output)
        commands |= {TRANSCODE: peers.ffmpeg(given.clip, output), **others}
        runs: dict[str, list[Run]] = {name: [] for name in commands if re.search(given.only, name)}
        for _ in range(given.rounds):
            for name in list(runs):
                try:
                    runs[name].append(measure(commands[name], output))
                    print(f"{name}: {runs[name][-1]}", file=sys.stderr)
                except OSError as error:
                    print(f"{name}: left out ({error})", file=sys.stderr)
                    del runs[name]
    print_table({name: min(results) for name, results in runs.items()}, set(others))


def print_table(best: dict[str, Run], peer_names: set[str]) -> None:
    fastest_peer = min((best[name].seconds for name in peer_names & best.keys()), default=None)
    print("| work | seconds | times a transcode | speed against the fastest peer ", end="")
    print("| peak MB | output MB | frames copied |\n|---|--:|--:|--:|--:|--:|--:|")
    for name, run in best.items():
        is_comparable = run.output_mb and "looped" not in name
        cells = [
            name,
            f"{run.seconds:.2f}",
            f"{run.seconds / best[TRANSCODE].seconds:.2f}"
            if is_comparable and TRANSCODE in best
            else "",
            f"{fastest_peer / run.seconds:.2f}" if is_comparable and fastest_peer else "",
            f"{run.peak_mb:.0f}",
            f"{run.output_mb:.1f}" if run.output_mb else "",
            run.copied,
        ]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
