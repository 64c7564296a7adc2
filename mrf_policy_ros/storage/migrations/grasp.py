"""A `grasp_model` that has one hand, or does not say which policy it holds."""

from dataclasses import replace

from mrf_policy_ros.storage.archive import Archive


def model(old: Archive) -> Archive:
    if "policy" in old.meta:
        return old
    is_default = old.meta["settings"]["method"] == "default"
    implied = {
        "policy": "paper"
        if not is_default
        else "averaging"
        if "smoothness" in old.meta
        else "field",
        "layers": len(old.arrays) // 2,  # if it is unstated, each layer is two arrays
        "taught_hand": old.meta["hand"],
        "approaches": [],
    }
    return replace(old, meta={**implied, **old.meta})
