"""Opens an input as one local file, and nothing else."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from vidshake.errors import MediaError

# Demuxers that read only the file they are given. Playlists, concat lists and image sequences
# name other files or URLs, so they are not here.
_SELF_CONTAINED_FORMATS = (
    "mov,matroska,avi,flv,mpegts,mpeg,asf,mxf,nut,ogg,ivf,dv,gif,apng,yuv4mpegpipe,"
    "wav,w64,aiff,caf,flac,mp3,aac,ac3,eac3,wv,ape,au"
)


def open_input(path: Path) -> InputContainer:
    """The container of a video or sound file, or a MediaError that says what it is instead."""
    _check_is_a_file(path)
    try:
        return av.open(
            f"file:{path.absolute()}",  # Without the scheme, "boss:1.mp4" names a protocol.
            container_options={
                "protocol_whitelist": "file",
                "format_whitelist": _SELF_CONTAINED_FORMATS,
            },
            metadata_errors="replace",
        )
    except av.FFmpegError as error:
        raise MediaError(f"{path}: {_why_unreadable(path)}") from error


def _check_is_a_file(path: Path) -> None:
    try:
        status = path.stat()
    except FileNotFoundError:
        raise MediaError(f"{path}: no such file. Check the name and the folder.") from None
    except (OSError, ValueError) as error:
        raise MediaError(f"{path}: cannot be read ({reason(error)}).") from None
    if stat.S_ISDIR(status.st_mode):
        raise MediaError(f"{path}: is a folder. Name a file in it.")
    if not stat.S_ISREG(status.st_mode):
        raise MediaError(f"{path}: is a pipe or a device. Save the video to a file first.")
    if status.st_size == 0:
        raise MediaError(f"{path}: the file is empty.")


def _why_unreadable(path: Path) -> str:
    try:
        with path.open("rb") as file:
            head = file.read(16)
    except OSError as error:
        return f"cannot be read ({reason(error)})."
    if head[4:8] == b"ftyp":
        return (
            "this MP4 or MOV has no usable index, so it was cut off or is still being recorded. "
            "Let the recorder finish, or repair the file."
        )
    if head.startswith((b"#EXTM3U", b"ffconcat")):
        return "is a playlist, not a video. Name the videos in it instead."
    return "is not a video or sound file that vidshake can read."


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turns whatever FFmpeg or the system raises into a MediaError that begins with `failure`."""
    try:
        yield
    except (av.FFmpegError, OSError, MemoryError) as error:
        raise MediaError(f"{failure} ({reason(error) or 'out of memory'}).") from error


def reason(error: Exception) -> str:
    """The system's or FFmpeg's words for an error, without its number and file name."""
    return str(getattr(error, "strerror", None) or error)
