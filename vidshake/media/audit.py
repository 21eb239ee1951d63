"""Reads a finished file's header back, and names what its container had no place for."""

from pathlib import Path

from av.container import InputContainer
from av.stream import Stream
from av.video.stream import VideoStream

from vidshake.feedback import Feedback
from vidshake.media.containers import Container
from vidshake.media.opening import open_input
from vidshake.media.tracks import describe
from vidshake.media.video import Video

_MAY_CHANGE = ("major_brand", "minor_version", "compatible_brands", "encoder", "location-")


def warn_of_losses(
    source: InputContainer,
    pairs: list[tuple[Stream, int]],
    video: Video,
    written_path: Path,
    container: Container,
    feedback: Feedback,
) -> None:
    """`pairs` holds each kept track of the source, and its place in the written file."""
    is_plain = (video.pixel_aspect or 1) == 1
    if is_plain and video.path.suffix.lower() == f".{container.muxer}".replace("matroska", "mkv"):
        return  # The same kind of file has a place for all of it.
    with open_input(written_path) as written:
        kept_tags = {key.lower() for key in written.metadata}
        lost = [
            f"the tag {key!r}"
            for key in source.metadata
            if key.lower() not in kept_tags and not key.lower().startswith(_MAY_CHANGE)
        ]
        if source.chapters() and not written.chapters():
            lost.append("the chapters")
        for kind in ("video", "audio", "subtitle"):
            old = [stream for stream, _ in sorted(pairs, key=lambda p: p[1]) if stream.type == kind]
            new = [stream for stream in written.streams if stream.type == kind]
            for before, after in zip(old, new, strict=False):
                lost += [f"the {name} of {describe(before)}" for name in _lost(before, after)]
    if video.display_matrix and not (container.is_quicktime or container.is_matroska):
        lost.append("the rotation")
    if lost:
        feedback.warn(f"{video.path}: {container.name} did not keep {', '.join(lost)}.")


def _lost(before: Stream, after: Stream) -> list[str]:
    lost = []
    if {"title", "name"} & before.metadata.keys() and not {"title", "name"} & after.metadata.keys():
        lost.append("title")
    if (before.language or "und") != "und" and (after.language or "und") == "und":
        lost.append("language")
    if isinstance(before, VideoStream) and isinstance(after, VideoStream):
        change = float(after.sample_aspect_ratio or 1) / float(before.sample_aspect_ratio or 1)
        if abs(change - 1) > 0.005:
            lost.append("pixel aspect ratio")
    return lost
