"""Renders one input: by copying it, by splicing, or by a full re-encode."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from vidshake.feedback import Feedback
from vidshake.jobs.planning import Job, plan_video
from vidshake.jobs.report import Report
from vidshake.jobs.request import Request
from vidshake.media import pixels
from vidshake.media.containers import CONTAINER_BY_SUFFIX, Container, container_for
from vidshake.media.encoders import Encoding, choose_encoding, find_encoder
from vidshake.media.muxing import Target
from vidshake.media.opening import explained
from vidshake.media.probe import probe
from vidshake.media.reencode import reencode
from vidshake.media.shaking import Work, interlaced_error
from vidshake.media.splice.pieces import CannotSplice, Piece, choose_pieces, copied_count
from vidshake.media.splice.writing import splice
from vidshake.media.threads import usable_cores
from vidshake.media.video import Video
from vidshake.motion.camera import is_moved
from vidshake.outputs import check_output, replacing

OUTPUT_MARK = ".shake"
_COPY_CHUNK_BYTES = 8 * 2**20


def default_output(path: Path, request: Request) -> Path:
    """NAME.shake.EXT beside the input, or another ending where that one will not do."""
    codec = request.settings.codec and find_encoder(request.settings.codec).name
    suffixes = (path.suffix, ".mp4", ".mov") if codec else (path.suffix,)
    for suffix in () if codec == "ffv1" else suffixes:  # Few programs read FFV1 in MP4.
        container = CONTAINER_BY_SUFFIX.get(suffix.lower())
        if container and (not codec or container.accepts_codec(codec)):
            return path.parent / f"{path.stem}{OUTPUT_MARK}{suffix}"
    return path.parent / f"{path.stem}{OUTPUT_MARK}.mkv"


def encoding_for(video: Video, output: Path, request: Request, feedback: Feedback) -> Encoding:
    settings = request.settings
    return choose_encoding(
        video,
        container_for(output),
        codec=settings.codec,
        crf=settings.crf,
        speed=settings.speed,
        feedback=feedback,
    )


def render_file(
    path: Path,
    output: Path | None,
    request: Request,
    feedback: Feedback,
    *,
    is_folder_due: bool = False,
) -> Report:
    """`is_folder_due`: the caller makes the output's folder, though not on a dry run."""
    settings = request.settings
    if output is None:
        output = default_output(path, request)
    elif os.path.isdir(output):
        output = output / default_output(path, request).name
    container = container_for(output)
    if settings.codec:
        find_encoder(settings.codec)
    # A missing input is the fault to report first.
    if os.path.exists(path) and (os.path.isdir(output.parent) or not is_folder_due):
        inputs = [path, settings.audio_file, *request.cue_files]
        check_output(output, inputs=inputs, force=request.force or request.skip_existing)
        if request.skip_existing and output.exists():
            feedback.note(f"{output} already exists.")
            return Report(input=path, output=output, status="skipped", notes=(*feedback.notes,))

    with explained(f"{path}: could not be rendered to {output}"):
        video = probe(path, feedback)
        if video.is_interlaced:
            raise interlaced_error(video)
        encoding = encoding_for(video, output, request, feedback)
        job = plan_video(video, request, feedback)
        report = _Render(job, video, encoding, container, feedback).run(output)
    return replace(report, warnings=(*feedback.warnings,), notes=(*feedback.notes,))


class _Render:
    def __init__(
        self, job: Job, video: Video, encoding: Encoding, container: Container, feedback: Feedback
    ) -> None:
        self._job, self._video, self._encoding = job, video, encoding
        self._container, self._feedback = container, feedback
        self._motion = job.plan.at(job.plan.times)
        self._is_shaken = is_moved(self._motion)
        shaker = job.look.shaker(job.camera, video.geometry, pixels.describe_planes(video))
        self._work = Work(video, job.frame_pts, self._is_shaken | job.look.has_meter, shaker.shake)

    def run(self, output: Path) -> Report:
        request, video = self._job.request, self._video
        self._warn_if_nothing_moves()
        report = Report(
            input=video.path,
            output=output,
            status="done",
            frames=len(self._work.frame_pts),
            frames_shaken=int(self._is_shaken.sum()),
            hits=len(self._job.plan.cues),
            max_zoom=round(float(np.max(self._motion.zoom)), 6),
            cue_file=self._job.hits.sidecar,
            dry_run=request.dry_run,
        )
        pieces: list[Piece] | None = None
        try:
            self._check_not_forced()
            if self._is_plain_copy(output):
                report = replace(report, frames_copied=report.frames)
            else:
                pieces = choose_pieces(self._work, self._encoding, self._container)
                report = replace(report, frames_copied=copied_count(video, pieces))
        except CannotSplice as why:
            report = replace(report, fallback=str(why))
        if request.dry_run:
            return report
        with replacing(output, force=request.force) as temporary:
            report = self._write(Target(temporary, self._container), pieces, report)
            self._feedback.progress("rendering", 1.0)
        return report

    def _write(self, target: Target, pieces: list[Piece] | None, report: Report) -> Report:
        work, encoding, feedback = self._work, self._encoding, self._feedback
        cores = self._job.request.settings.jobs or usable_cores()
        if pieces is not None:
            try:
                splice(work, encoding, pieces, target, cores=cores, feedback=feedback)
                return report
            except CannotSplice as why:
                report = replace(report, frames_copied=0, fallback=str(why))
        if report.fallback is None:
            _copy(
                self._video.path, target.path, lambda share: feedback.progress("rendering", share)
            )
            return report
        return replace(
            report, frames=reencode(work, encoding, target, cores=cores, feedback=feedback)
        )

    def _check_not_forced(self) -> None:
        settings = self._job.request.settings
        if settings.reencode:
            raise CannotSplice("--reencode was asked for")
        if settings.meter:
            raise CannotSplice("--meter draws on every frame")
        if self._is_shaken.all():
            is_fixed = settings.border == "crop-fixed"
            raise CannotSplice("crop-fixed zooms every frame" if is_fixed else "every frame shakes")

    def _is_plain_copy(self, output: Path) -> bool:
        video = self._video
        return (
            not self._is_shaken.any()
            and len(self._work.frame_pts) == len(video.frame_pts)
            and not video.is_cut_off
            and self._encoding.codec == video.codec
            and output.suffix.lower() == video.path.suffix.lower()
        )

    def _warn_if_nothing_moves(self) -> None:
        job = self._job
        is_explained = not job.plan.cues and job.hits.heard and not job.hits.heard.cues
        if not self._is_shaken.any() and not is_explained:
            why = "the hits move nothing" if job.plan.cues else "there are no hits"
            self._feedback.warn(f"{self._video.path}: {why}, so the output is not shaken.")


def _copy(source: Path, target: Path, on_progress: Callable[[float], None]) -> None:
    total_bytes = source.stat().st_size
    with source.open("rb") as reader, target.open("wb") as writer:
        while chunk := reader.read(_COPY_CHUNK_BYTES):
            writer.write(chunk)
            on_progress(writer.tell() / total_bytes)
