"""Trains the packaged network that says which of a jaw's grasps will lift.

python -m mrf_policy_ros.experiments.lift_network --out lift_network.npz
"""

import argparse
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.experiments.lift_trials import LiftTrials, any_item, lift_trials, tapered_item
from mrf_policy_ros.manipulation.grasping.lift_chance import FEATURE_COUNT, lift_features
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.grasping.network import Adam, Perceptron
from mrf_policy_ros.sim.tabletop.jaw import JAW
from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.storage.files import write_atomically

_OBJECTS = {any_item: 700, tapered_item: 200}
# Chosen on trials that were held out.
_WIDTHS, _EPOCHS, _BATCH = (96, 32), 12, 256
_RATE, _DECAY, _DROPOUT = 0.003, 0.5, 0.1


def labelled_features(trials: Iterable[LiftTrials]) -> tuple[Floats, Floats]:
    """(n, FEATURE_COUNT) for every picture and mirror of each grasp, and (n,) 1 if it lifted."""
    features, lifted = [], []
    for each in trials:
        for scene in each.scenes:
            if each.grasps and len(scene.objects) == len(each.scenes[0].objects):
                features.append(lift_features(each.grasps, scene, JAW))
                lifted.append(each.lifted.repeat(features[-1].shape[1]))
    return np.vstack(features).reshape(-1, FEATURE_COUNT), np.concatenate(lifted).astype("f4")


def fit_lift_network(features: Floats, lifted: Floats, rng: Generator) -> Perceptron:
    network = Perceptron.random((FEATURE_COUNT, *_WIDTHS), rng)
    optimiser, middles, spreads = Adam(network, _DECAY), features.mean(axis=0), features.std(axis=0)
    spreads = spreads + 0.05
    order = np.concatenate([rng.permutation(len(lifted)) for _ in range(_EPOCHS)])
    batches = np.array_split(order, 1 + len(order) // _BATCH)
    for step, batch in enumerate(batches):
        inputs = (features[batch] - middles) / spreads / (1 - _DROPOUT)
        inputs *= rng.random(inputs.shape, np.float32) > _DROPOUT
        optimiser.step(inputs[:, None], lifted[batch, None], _RATE * (1 - step / len(batches)))
    return network.for_raw_inputs(middles, spreads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the network's file")
    out = parser.parse_args().out
    trials = chain.from_iterable(
        islice(lift_trials(default_model(), make, np.random.default_rng(seed)), count)
        for seed, (make, count) in enumerate(_OBJECTS.items())
    )
    samples = labelled_features(tqdm(trials, total=sum(_OBJECTS.values()), unit=" objects"))
    network = fit_lift_network(*samples, np.random.default_rng(0))
    archive = Archive("lift_network", {"layers": len(network.weights)}, network.arrays())
    write_atomically(out, archive.to_bytes())


if __name__ == "__main__":
    main()
