"""What real depth cameras do to a true depth image."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from mrf_policy_ros.arrays import Bools, Floats

_EDGE = 0.015  # m between neighbouring pixels
_BRIDGED = 0.05  # m that smoothing moves a reading, at most
_FAR = 3.0  # m: what a ray that met nothing counts as


@dataclass(frozen=True)
class DepthSensor:
    """Lengths are in m, and widths in pixels of a 640 x 480 image.

    Attributes:
        white_noise, smooth_noise: Standard deviations of the depth.
        correlation: The width over which the smooth noise is correlated.
        step: Between the depths that it can report.
        reference: The range at which those hold; they grow with its square. 0 keeps them constant.
        disparity: Focal length times baseline, which sets the shadow to the left of an edge.
        edge_holes: The mean width of the ragged holes along edges.
        window: The width of the matching window. Narrower gaps fill in, and edges smear.
        smear: The width of a driver's smoothing, which also joins surfaces across an edge.
    """

    white_noise: float = 0.0015
    smooth_noise: float = 0.001
    correlation: int = 8
    step: float = 0.0
    reference: float = 0.0
    disparity: float = 0.0
    edge_holes: float = 0.0
    window: int = 0
    smear: float = 0.0

    def measure(self, depth: Floats, rng: Generator) -> Floats:
        """A noisy copy of `depth`, (rows, columns), with NaN for no return."""
        missing = np.isnan(depth)
        if self.window or self.disparity or self.edge_holes:
            solid = ndimage.grey_opening(np.where(missing, np.float32(_FAR), depth), 3)
            solid = np.where(missing, solid, depth)
            depth = self._matched(solid, rng)
            depth = self._smeared(depth)
            missing = (
                (missing & (np.abs(depth - solid) < 1e-4))
                | (depth > _FAR / 2)
                | self._holes(solid, rng)
            )
        growth = (depth / self.reference) ** 2 if self.reference else 1
        white = self.white_noise * rng.standard_normal(depth.shape, dtype=np.float32)
        smooth = self.smooth_noise * smooth_noise(depth.shape, self.correlation, rng)
        depth = depth + growth * (white + smooth)
        if self.step:  # steps are even in disparity
            quantum = self.step / self.reference**2
            depth = 1 / (quantum * np.rint(1 / (quantum * depth)))
        return np.where(missing, np.float32(np.nan), depth)

    def _matched(self, depth: Floats, rng: Generator) -> Floats:
        """Here and there a near surface spreads over a gap, and blurs into what is behind it."""
        if not self.window:
            return depth
        closed = ndimage.grey_opening(depth, self.window)
        filled = np.where(smooth_noise(depth.shape, 3 * self.window, rng) > -0.5, closed, depth)
        blurred = 1 / ndimage.uniform_filter(1 / filled, 1 + 2 * (self.window // 4))
        is_smeared = np.abs(blurred - filled) < 0.003 * self.window
        return np.where(is_smeared, blurred, filled)

    def _smeared(self, depth: Floats) -> Floats:
        if not self.smear:
            return depth
        blurred = 1 / ndimage.gaussian_filter(1 / depth, self.smear, truncate=2.5)
        return np.where(np.abs(blurred - depth) < _BRIDGED, blurred, depth)

    def _holes(self, depth: Floats, rng: Generator) -> Bools:
        other_view = np.arange(depth.shape[1], dtype=np.float32) - self.disparity / depth
        shadow = np.minimum.accumulate(other_view[:, ::-1], axis=1)[:, ::-1] < other_view - 0.5
        edges = ndimage.maximum_filter(depth, 2) - ndimage.minimum_filter(depth, 2) > _EDGE
        nearness = ndimage.uniform_filter(edges.astype(np.float32), 7) * 7
        return shadow | (self.edge_holes * nearness * (1 + smooth_noise(depth.shape, 6, rng)) > 3)


def smooth_noise(shape: tuple[int, ...], width: int, rng: Generator) -> Floats:
    """Of unit variance, interpolated between independent knots `width` pixels apart."""
    rows, columns = _blend(shape[0], width), _blend(shape[1], width)
    return rows @ rng.standard_normal((rows.shape[1], columns.shape[1]), np.float32) @ columns.T


def _blend(pixels: int, width: int) -> Floats:
    offsets = np.arange(pixels)[:, None] / width - np.arange(-(-pixels // width) + 1)
    return np.sqrt(np.maximum(1 - np.abs(offsets), 0)).astype(np.float32)


SENSORS = {
    "plain": DepthSensor(),
    # Noise, steps and holes as measured on the bare tables and the edges of public captures.
    "realsense": DepthSensor(0.0002, 0.0005, 10, 0.0001, 0.45, 30, 2.5, 3),
    "d435": DepthSensor(0.0003, 0.001, 8, 0.0005, 0.6, 26, 1.5, 9),
    "d435_smoothed": DepthSensor(0.0001, 0.0012, 16, 0.0005, 0.7, 4, 0.0, 11, 2.5),
    "xtion": DepthSensor(0.0006, 0.0012, 4, 0.001, 0.9, 12, 2.0, 4),
    "kinect": DepthSensor(0.0005, 0.0011, 5, 0.002, 0.8, 10, 1.0, 4),
}


def random_sensor(rng: Generator) -> DepthSensor:
    """One of `SENSORS`, with faults that are somewhat milder or worse."""
    sensor = list(SENSORS.values())[rng.integers(len(SENSORS))]
    noise, holes, window, smear = np.exp(rng.uniform(-0.6, 0.6, 4))
    return replace(
        sensor,
        smooth_noise=noise * sensor.smooth_noise,
        edge_holes=holes * sensor.edge_holes,
        window=round(window * sensor.window),
        smear=smear * sensor.smear,
    )
