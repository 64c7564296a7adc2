"""The page in headless Chromium. Run it on an idle machine.

teach: from the command to a saved model, by one click on a real mug. Needs MRF_POLICY_DATA.
cloud: from publishing a 640 x 480 cloud to its being in the browser's scene.
rig:   from a rig's state to its command, with and without the page.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import viser
from pypcd4 import MetaData, PointCloud
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from websockets.sync.client import connect

from mrf_policy_ros.manipulation.grasping.model_files import load_model
from mrf_policy_ros.nodes.grasping.clouds import cloud_message
from mrf_policy_ros.perception.depth_image import Intrinsics, depth_points
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.recordings.image_files import read_color_file, read_depth_file

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from rig import latencies

from support.browser import address_of, chromium, click_cloud, open_tab, pixel_of, press, see
from support.cartpole import start_rig
from support.ros import Child, Graph

SCENES = "rs_blue_mug", "rs_red_mug", "rs_mustard"
FIRST_DEPTH = """() => window.__viserMutable.nodeRefFromName["/run/cloud/points"]
    ?.getObjectByProperty("isPoints", true)?.geometry.attributes.position.array[2]"""


def capture(name: str) -> tuple[Any, Any, dict[str, Any]]:
    """A public capture's points, colours and labels."""
    folder = Path(os.environ["MRF_POLICY_DATA"], "scenes")
    scenes = json.loads((folder / "scenes.json").read_text())["scenes"]
    scene = next(each for each in scenes if each["name"] == name)
    depth, scale = read_depth_file(folder / scene["file"]), scene["depth_scale"]
    camera = Intrinsics(*depth.shape[::-1], **scene["intrinsics"])
    points = scale * depth_points(depth, camera, SceneSettings(scale=scale))
    return points, read_color_file(folder / scene["color"]), scene


def write_pcd(path: Path, points: Any, colors: Any) -> None:
    rgb = PointCloud.encode_rgb(colors.reshape(-1, 3))
    cloud = PointCloud.from_xyzrgb_points(np.column_stack([points.reshape(-1, 3), rgb]))
    shape = {"height": points.shape[0], "width": points.shape[1]}
    PointCloud(MetaData(**cloud.metadata.model_dump() | shape), cloud.pc_data).save(path)


def teach(folder: Path, arguments: argparse.Namespace) -> None:
    captures = {f"{name.removeprefix('rs_')}.pcd": capture(name) for name in SCENES}
    for name, (points, colors, _) in captures.items():
        write_pcd(folder / name, points, colors)
    handle = captures["blue_mug.pcd"][2]["handles"][0]["points"]
    command = [sys.executable, "-m", "mrf_policy_ros", "view", *captures, "--out", "mugs.npz"]
    with chromium() as browser, contextlib.ExitStack() as stack:
        start, child = time.monotonic(), Child(command, folder / "log")
        stack.callback(child.interrupt)
        tab = open_tab(browser, address_of(child), resolution=1)
        see(tab, "Click the part")
        click_cloud(tab, handle[len(handle) // 2])
        press(tab, "Add this grasp")
        press(tab, "Save")
        see(tab, "Saved mugs.npz")
        print(f"from the command to the saved model: {time.monotonic() - start:.0f} s")
        if arguments.picture:
            see(tab, "Least sure")
            for notice in tab.locator(".mantine-Notification-closeButton").all():
                notice.click()  # of software rendering
            press(tab, "red_mug.pcd")
            pixel_of(tab, "/teaching/grasps/0")
            tab.screenshot(path=arguments.picture)
    points, colors, scene = captures["red_mug.pcd"]
    plan, (label,) = load_model(folder / "mugs.npz").plan(points, colors=colors), scene["handles"]
    gaps = [np.linalg.norm(label["points"] - g.position, axis=1).min() for g in plan.grasps[:1]]
    print(f"on the other mug: {plan.reason or f'{1000 * gaps[0]:.0f} mm from its handle'}")


def cloud(folder: Path, arguments: argparse.Namespace) -> None:
    points, colors, _ = capture(SCENES[0])
    with contextlib.closing(Graph(folder)) as ros, chromium() as browser:
        tab = open_tab(browser, address_of(ros.start("grasp_viewer")), resolution=1)
        see(tab, "No cloud has arrived")
        camera, waits = ros.publisher(PointCloud2, "camera/points"), []
        for number in range(arguments.runs):
            ros.spin(3)
            message = cloud_message(Header(), points * (1 + number / 1000), colors=colors)
            before, start = tab.evaluate(FIRST_DEPTH), time.monotonic()
            camera.publish(message)
            tab.wait_for_function(f"before => ({FIRST_DEPTH})() != before", arg=before, polling=20)
            waits.append(time.monotonic() - start)
    print("from a cloud to the page, s:", *np.round(waits, 2))


@contextlib.contextmanager
def in_chromium(address: str) -> Iterator[None]:
    with chromium() as browser:
        see(open_tab(browser, address, resolution=1), "policy_controller")
        yield


@contextlib.contextmanager
def unrendered(address: str) -> Iterator[None]:
    """Takes all that the page is sent, as a browser with a GPU or on another computer does."""

    def drain() -> None:
        for _ in socket:
            pass

    protocol: Any = f"viser-v{viser.__version__}"
    with connect(address.replace("http", "ws"), subprotocols=[protocol], max_size=None) as socket:
        threading.Thread(target=drain, daemon=True).start()
        yield


def rig(folder: Path, arguments: argparse.Namespace) -> None:
    """The ways take turns, so that a change in the machine's load falls on them all."""
    ways = {"no page": None, "page, not rendered": unrendered, "page in Chromium": in_chromium}
    found: dict[str, list[float]] = {name: [] for name in ways}
    for number in range(arguments.runs):
        for name, watching in ways.items():
            (place := folder / f"{name} {number}").mkdir()
            with contextlib.closing(Graph(place)) as ros:
                plant = start_rig(ros, log=place / "rig.json", polite=True)
                limits = {"sim": False, "max_force": 60, "autostart": True, "check_rig": False}
                patient = {"monitor": False, "state_timeout": 5}  # a stall is to be measured
                options = {"episodes": arguments.episodes, "view": bool(watching), **limits}
                demo = ros.demo("cartpole", out=place / "out", **options, **patient)
                with watching(address_of(demo)) if watching else contextlib.nullcontext():
                    assert demo.wait(60 * arguments.episodes) == 0, demo.output
                plant.interrupt()
            found[name] += list(latencies(place))
    for name, waits in found.items():
        median, tail = 1000 * np.percentile(waits, [50, 99])
        print(f"{name}: median {median:.1f} ms, 99th percentile {tail:.1f} ms, of {len(waits)}")


def main() -> None:
    parts = {part.__name__: part for part in (teach, cloud, rig)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=8)
    parser.add_argument("--picture", metavar="PNG", help="a screenshot of the taught page")
    arguments = parser.parse_args()
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="101")
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.part](Path(scratch), arguments)


if __name__ == "__main__":
    main()
