"""The calibrated arm, drawn over each posture's cloud."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mrf_policy_ros.manipulation.calibration.fit import HandEye
from mrf_policy_ros.plots.output import save_figure

_COLUMNS, _WIDEST_GAP = 4, 10  # of pictures; mm on the colour bar


def save_calibration_figure(result: HandEye, path: Path) -> None:
    rows = math.ceil(len(result.overlays) / _COLUMNS)
    figure = Figure((14, 2.7 * rows + 0.4), layout="constrained")
    figure.suptitle("Each cloud's depth in grey, and the calibrated arm over it")
    panels = figure.subplots(rows, _COLUMNS, squeeze=False).ravel()
    for panel in panels:
        panel.set_axis_off()
    views = zip(panels, result.overlays, result.left_out, strict=False)
    for number, (panel, overlay, error) in enumerate(views, start=1):
        seen, drawn = (np.ma.masked_invalid(each) for each in (overlay.image.depth, overlay.depth))
        panel.imshow(-1 / seen, cmap="gray_r", vmax=0.5 / seen.mean())
        gaps = panel.imshow(1000 * (seen - drawn), "RdYlBu_r", vmin=-_WIDEST_GAP, vmax=_WIDEST_GAP)
        if drawn.count():
            panel.contour(overlay.faces >= 0, [0.5], colors="#00b341", linewidths=0.8)
        verdict = f"{1000 * error:.1f} mm off when left out" if error >= 0 else "out of view"
        panel.set_title(f"{number}: {verdict}", fontsize=10)
    figure.colorbar(
        gaps, ax=panels.tolist(), shrink=0.6, label="the cloud behind the arm's mesh, mm"
    )
    save_figure(figure, path)
