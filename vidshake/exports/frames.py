"""Which frames a format counts."""

from fractions import Fraction

import numpy as np

from vidshake.exports.clip import Frames
from vidshake.jobs.planning import Job


def as_rendered(job: Job) -> Frames:
    """Those that `render` writes, with any that `--fill` adds."""
    return Frames(job.plan.times, job.fps)


def as_stored(job: Job) -> Frames:
    """The video's own."""
    return Frames(job.video.frames_seconds if job.video else job.plan.times, job.fps)


def on_timeline(job: Job) -> Frames:
    """An editor's, which come at an even rate whatever the video's do."""
    return _evenly(job, job.fps)


def on_timecode_timeline(job: Job) -> Frames:
    """The same, for a format that knows only whole rates and their NTSC neighbours."""
    whole = Fraction(max(round(job.fps), 1))
    return _evenly(job, job.fps if job.fps == whole * Fraction(1000, 1001) else whole)


def _evenly(job: Job, fps: Fraction) -> Frames:
    own_seconds = as_stored(job).times_seconds
    end_seconds = job.video.duration_seconds if job.video else len(own_seconds) / job.fps
    even_seconds = np.arange(max(round(end_seconds * fps), 1)) * fps.denominator / fps.numerator
    # Hits sit on the video's own frames. Asking a rounding earlier would show them a frame late.
    midpoints = (own_seconds[:-1] + own_seconds[1:]) / 2
    nearest = own_seconds[np.searchsorted(midpoints, even_seconds)]
    is_near = np.abs(nearest - even_seconds) < 0.499 / float(fps)
    return Frames(np.where(is_near, nearest, even_seconds), fps)
