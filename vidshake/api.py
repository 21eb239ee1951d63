"""The public functions. Keyword arguments are named as the flags; docs/python.md lists them."""

from pathlib import Path
from typing import Unpack

from vidshake.cues.cue import Cue
from vidshake.jobs import hits, options, planning
from vidshake.jobs.options import Cues, FilePath
from vidshake.jobs.plan import Plan
from vidshake.jobs.report import Report
from vidshake.jobs.request import feedback_for, make_request, to_path
from vidshake.motion.camera import Motion

__all__ = ["Cue", "Motion", "Plan", "Report", "detect", "plan", "read_cues", "render"]


def render(
    input: FilePath,
    output: FilePath | None = None,
    *,
    cues: Cues | None = None,
    preset: FilePath = "default",
    **more: Unpack[options.RenderOptions],
) -> Report:
    """Shake a video. With no `output`, write NAME.shake.EXT beside it.

    With no `cues` and no `hit`, the hits come from NAME.cues.csv if there is one, and otherwise
    from the sound. Raises a VidshakeError, having written nothing, if it cannot be done.
    """
    from vidshake.jobs.rendering import render_file

    request = make_request({"cues": cues, "preset": preset, **more}, options.RenderOptions)
    target = None if output is None else to_path(output, "output")
    return render_file(to_path(input, "input"), target, request, feedback_for(more))


def plan(
    input: FilePath | None = None,
    *,
    cues: Cues | None = None,
    preset: FilePath = "default",
    **more: Unpack[options.PlanOptions],
) -> Plan:
    """The motion that `render` would apply. With `size` and `fps` it needs no video."""
    request = make_request({"cues": cues, "preset": preset, **more}, options.PlanOptions)
    path = None if input is None else to_path(input, "input")
    return planning.plan_file(path, request, feedback_for(more)).plan


def detect(
    input: FilePath, *, preset: FilePath = "default", **more: Unpack[options.DetectOptions]
) -> list[Cue]:
    """The hits in the sound of a video or audio file, in order."""
    request = make_request({"preset": preset, **more}, options.DetectOptions)
    return hits.detect_file(to_path(input, "input"), request, feedback_for(more))


def read_cues(
    path: FilePath, *, video: FilePath | None = None, **more: Unpack[options.ReadOptions]
) -> list[Cue]:
    """The cues in a cue file or an editor's marker file, in order.

    Timecodes and frame numbers need a frame rate: the file's own, `fps`, or that of `video`.
    """
    request = make_request({"cues": to_path(path, "path"), **more}, options.ReadOptions)
    video_path: Path | None = None if video is None else to_path(video, "video")
    return hits.read_files(video_path, request, feedback_for(more))
