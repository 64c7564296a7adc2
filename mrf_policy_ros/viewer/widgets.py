"""Text and charts for the panels. All text passes through here, so that none becomes markup."""

import html
import itertools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import viser

from mrf_policy_ros.arrays import Floats

BLUE, GREEN, RED = "#1c7ed6", "#2f9e44", "#e03131"
_PARAGRAPH = "margin:0 10px 0.5em;font-size:13px;line-height:1.35;overflow-wrap:anywhere"
_STYLES = {
    "plain": "",
    "strong": "font-weight:600",
    "faint": "opacity:0.65",
    "declined": "color:#b35400",
    "good": "color:#2b8a3e",
    "fault": "color:#c92a2a;background:#fff5f5;padding:0.3em 0.5em;border-radius:4px",
    "row": "font-size:11px;margin-bottom:0.1em;display:flex;gap:0.5em",
}


_CONTROLS = itertools.count(-(10**6))


def above_text() -> int:
    """The next `order` for a button or a slider. Below text that changes, it would jump."""
    return next(_CONTROLS)


def printable(text: str) -> str:
    """A file's name need not be valid Unicode, which alone can be sent."""
    return text.encode(errors="replace").decode()


class Line(NamedTuple):
    text: str
    style: str = "plain"


class Text:
    """A block of paragraphs, hidden while it has none. `style` is the block's CSS."""

    def __init__(
        self, gui: viser.GuiApi, *lines: Line, order: float | None = None, style: str = ""
    ) -> None:
        self._handle, self._style = gui.add_html("", order=order), style
        self.show(*lines)

    def show(self, *lines: Line) -> None:
        paragraphs = "".join(_paragraph(line) for line in lines if line.text)
        content = paragraphs and f'<div style="{self._style}">{paragraphs}</div>'
        if content != self._handle.content:
            self._handle.content = content


def _paragraph(line: Line) -> str:
    """In a row, two spaces or more part the label and each of its numbers."""
    content = html.escape(printable(line.text))
    if line.style == "row":
        label, *cells = re.split(" {2,}", content.strip())
        content = f'<span style="flex:1">{label}</span>' + "".join(
            f'<span style="width:5em;text-align:right">{cell}</span>' for cell in cells
        )
    return f'<div style="{_PARAGRAPH};{_STYLES[line.style]}">{content}</div>'


def curve(color: str, **options: Any) -> dict[str, Any]:
    return {"stroke": color, "width": 1.5, "points": {"show": False}, **options}


def dots(color: str) -> dict[str, Any]:
    """Draws only the values that are not NaN."""
    return {"stroke": color, "width": 0, "points": {"show": True, "size": 7, "fill": color}}


class Chart:
    """Series over one x axis, hidden until shown. The y axis holds 0, `span` and every value."""

    def __init__(
        self,
        gui: viser.GuiApi,
        title: str,
        series: Sequence[Any],
        span: Sequence[float] = (),
        whole_x: bool = False,
    ) -> None:
        self._span = [0.0, *span]
        self.title, self._caption = title, Text(gui)
        axes: Any = {"size": 24, "gap": 0, "space": 40}, {"size": 44, "gap": 0, "space": 18}
        if whole_x:
            axes[0]["incrs"] = [step * 10**power for power in range(6) for step in (1, 2, 5)]
        self._plot = gui.add_uplot(
            (np.zeros(0),) * (1 + len(series)),
            ({}, *series),
            scales=self._scales((0, 1), np.zeros(0)),
            axes=axes,
            legend={"show": False},
            cursor={"show": False},
            height=105,
            padding=(6, 10, 0, 0),
            visible=False,
        )

    def show(self, extent: Any, x: Floats, *series: Floats | float) -> None:
        """`extent` is the two ends of the x axis. A number stands for a level line."""
        data = np.array(np.broadcast_arrays(x, *series), float)
        data[np.isinf(data)] = np.nan
        self._caption.show(Line(self.title, "faint"))
        self._plot.data = tuple(data)
        if (scales := self._scales(extent, data[1:])) != self._plot.scales:
            self._plot.scales = scales
        self._plot.visible = True

    def hide(self) -> None:
        self._caption.show()
        self._plot.visible = False

    def _scales(self, extent: Any, values: Floats) -> Any:
        """In coarse steps, since the browser builds the chart anew for each range."""
        values = np.append(values, self._span)
        low, high = (pick(values[np.isfinite(values)]) for pick in (np.min, np.max))
        step = 2.0 ** np.ceil(np.log2(high - low or 1)) / 8
        bounds = step * (np.floor(low / step) - 0.3), step * (np.ceil(high / step) + 0.3)
        x = {"time": False, "auto": False, "range": tuple(map(float, extent))}
        return {"x": x, "y": {"range": tuple(map(float, bounds))}}
