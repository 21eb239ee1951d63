"""`vidshake detect` and `vidshake cues`: the two commands that write a cue file."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidshake.cli import console, flags

if TYPE_CHECKING:
    from vidshake.cues.cue import Cue

_WRITING = [*flags.output("The cue file to write. Default: stdout."), *flags.FORCE, *flags.QUIET]


@flags.command(
    *_WRITING,
    *flags.AUDIO,
    *flags.CHOOSING,
    *flags.PRESET,
    short_help="List the hits in a file's sound as a cue file.",
)
@click.argument("input", type=flags.PATH)
def detect(input: Path, output: Path | None, quiet: bool, **given: Any) -> None:
    """List the hits in the sound of a video or audio file, as a cue file to edit and render.

    \b
    Examples:
      vidshake detect clip.mp4 -o clip.cues.csv     `vidshake clip.mp4` then uses it
      vidshake detect song.mp3 --detector beat
    """
    from vidshake.jobs.hits import detect_file

    request = flags.to_request(given)
    console.check_result(output, [input, request.settings.audio_file], force=request.force)
    found = detect_file(input, request, console.feedback(quiet=quiet))
    _write(found, output, force=request.force, quiet=quiet)


@flags.command(
    *_WRITING,
    *flags.CHOOSING,
    *flags.MOVING,
    *flags.AUDIO,
    short_help="Turn an editor's markers into a cue file.",
)
@click.argument("file", type=flags.PATH)
@click.option("--video", type=flags.PATH, help="The video, for its frame rate, length and sound.")
def cues(file: Path, video: Path | None, output: Path | None, quiet: bool, **given: Any) -> None:
    """Read markers, subtitles or chapters of any known format, and print them as a cue file.

    \b
    Examples:
      vidshake cues markers.edl --fps 25
      vidshake cues hotkeys.txt --video clip.mkv --snap 2 -o clip.cues.csv
    """
    from vidshake.jobs.hits import read_files

    request = flags.to_request({"cues": file, **given})
    console.check_result(output, [file, video], force=request.force)
    found = read_files(video, request, console.feedback(quiet=quiet))
    _write(found, output, force=request.force, quiet=quiet)


def _write(found: Sequence["Cue"], output: Path | None, *, force: bool, quiet: bool) -> None:
    from vidshake.cues.writing import cues_to_csv

    folder = None if output is None or console.is_stdout(output) else output.absolute().parent
    console.put(cues_to_csv(found, relative_to=folder), output, force=force)
    if folder and not quiet:
        console.say(f"Wrote {output}: {console.count(len(found), 'hit')}.")
