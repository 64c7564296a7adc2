"""Real captures for the tests of grasping."""

from functools import lru_cache

from mrf_policy_ros.experiments.real_scenes import read_scenes


@lru_cache(maxsize=1)
def captures(public_data):
    return {each.name: each for each in read_scenes(public_data / "scenes" / "scenes.json")}
