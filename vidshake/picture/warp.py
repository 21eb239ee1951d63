"""One resampling of one plane."""

from dataclasses import dataclass

import cv2
import numpy as np

from vidshake.arrays import Floats, Pixels
from vidshake.motion.camera import Motion
from vidshake.picture.layout import Plane

_FLAG_BY_INTERPOLATION = {
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
}
# Under a crop only a kernel's outer taps leave the plane. A constant would bleed in through them.
_MODE_BY_BORDER = {"mirror": cv2.BORDER_REFLECT, "black": cv2.BORDER_CONSTANT}


def upright_sources(motion: Motion) -> Floats:
    """For each time, the 3x3 matrix from where a point is shown to where it came from."""
    angle = np.radians(motion.roll)
    cos, sin = np.cos(angle) / motion.zoom, np.sin(angle) / motion.zoom
    zero = np.zeros_like(cos)
    rows = [
        [cos, sin, -cos * motion.dx - sin * motion.dy],
        [-sin, cos, sin * motion.dx - cos * motion.dy],
        [zero, zero, zero + 1],
    ]
    return np.moveaxis(np.array(rows), -1, 0)


@dataclass(frozen=True)
class Warper:
    plane: Plane
    border: str
    interpolation: str

    def warp(self, source: Pixels, to_source: Floats, target: Pixels) -> None:
        """Fill `target`. The matrix takes its sample indices to the source's."""
        cv2.warpAffine(
            source,
            to_source[:2],
            (target.shape[1], target.shape[0]),
            dst=target,
            flags=_FLAG_BY_INTERPOLATION[self.interpolation] | cv2.WARP_INVERSE_MAP,
            borderMode=_MODE_BY_BORDER.get(self.border, cv2.BORDER_REPLICATE),
            borderValue=self.plane.black,
        )
        # Sharp kernels overshoot, and OpenCV does not know that a 16-bit word holds 10 bits.
        if self.interpolation != "linear" and target.dtype == np.uint16:
            np.minimum(target, int(self.plane.peak), out=target)
