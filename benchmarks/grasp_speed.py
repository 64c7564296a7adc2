"""CPU time from cloud to grasp and of teaching, warm, on one core; and the peak memory."""

import resource
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from mrf_policy_ros.experiments.grasp_scenes import cluttered_view
from mrf_policy_ros.experiments.teacher import body_demonstrations, handle_demonstrations
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.manipulation.teaching.sets import teach
from mrf_policy_ros.sim.tabletop.camera import random_view
from mrf_policy_ros.sim.tabletop.objects import HANDLED_KINDS, make_item
from mrf_policy_ros.tasks.grasping.packaged import default_model


def seconds(work: Callable) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def report(title: str, times: list[float]) -> None:
    median, high = np.percentile(times, [50, 95])
    print(f"{title}: median {median:.3f} s, 95th percentile {high:.3f} s, of {len(times)}")


def main() -> None:
    rng, handles = np.random.default_rng(200), default_model()
    handles.warm_up()
    bodies, _ = teach(body_demonstrations(make_item("jug", rng), rng))
    kinds = HANDLED_KINDS * 3
    clouds = {
        "object alone": [random_view(make_item(k, rng), rng, table=False).points for k in kinds],
        "object on a table": [random_view(make_item(k, rng), rng).points for k in kinds],
        "room with six objects": [
            cluttered_view([make_item(k, rng) for k in rng.choice(kinds, 6)], rng)[0].image
            for _ in range(10)
        ],
    }
    cases = [
        ("filters on", handles, PlanSettings()),
        ("unfiltered", handles, PlanSettings(unfiltered=True)),
        ("taught bodies, filters on", bodies, PlanSettings()),
    ]
    for scene, each in clouds.items():
        for case, model, settings in cases:
            times = [seconds(partial(model.plan, cloud, None, settings)) for cloud in each]
            report(f"{scene}, {case}", times)
    sets = (
        list(handle_demonstrations(make_item(kind, rng), rng)) for kind in ("mug", "kettle", "pan")
    )
    report(
        "teaching from six clouds",
        [seconds(partial(teach, demonstrations)) for demonstrations in sets],
    )
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
