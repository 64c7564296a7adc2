"""Apprenticeship learning from noisy features: what the graph adds, as the noise grows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.experiments.protocol import Experiment, Report, Trial, estimate
from mrf_policy_ros.plots.experiment import draw_bars, draw_curves
from mrf_policy_ros.plots.gridworld import draw_policy
from mrf_policy_ros.policies import Apprentice
from mrf_policy_ros.settings import Settings, setting
from mrf_policy_ros.tasks.gridworld import Gridworld

METHODS = ("al_mrf", "al_mrf_map", "maxent", "maxent_blurred", "al_mrf_random_graph")
_DRAWN = ("expert", "maxent", "al_mrf")


@dataclass(frozen=True)
class GridworldSettings(Settings):
    noise: float = setting(0.5, "the features' noise, for the figures under 'methods'", low=0)
    other_noises: tuple[float, ...] = setting((0.0, 1.0), "more noise levels, for the curve", low=0)
    size: int = setting(16, "cells along a side", low=4, high=128)
    horizon: int = setting(30, "steps in an episode", low=2, high=200)
    demonstrations: int = setting(8, "episodes that the scripted expert shows", low=1)
    blur: float = setting(1.0, "the Gaussian blur of maxent_blurred, in cells", low=0)

    @property
    def noises(self) -> list[float]:
        return sorted({self.noise, *self.other_noises})


def run_trial(settings: GridworldSettings, seed: int) -> Trial:
    """One world, one set of demonstrations and one pattern of noise, at each of its strengths."""
    rng = np.random.default_rng(seed)
    world = Gridworld.random(rng, settings.size, settings.horizon)
    shown = world.demonstrations(settings.demonstrations, rng)
    pattern = rng.normal(size=world.terrain.shape)
    shuffled = rng.permutation(world.size**2)[world.edges]
    plans = {
        noise: _learn(world, shown, world.terrain + noise * pattern, shuffled, settings.blur)
        for noise in settings.noises
    }
    drawn = {"expert": world.optimal_actions, **plans[settings.noise]}
    return {
        "scores": {name: [world.score(at[name]) for at in plans.values()] for name in METHODS},
        "terrain": world.terrain,
        "first_actions": {name: drawn[name][0] for name in _DRAWN},
    }


def _learn(
    world: Gridworld, shown: list[tuple[Ints, Ints]], seen: Floats, shuffled: Ints, blur: float
) -> dict[str, Ints]:
    """Each method's actions, from the terrain as it was `seen`."""
    noisy, blurred = (
        world.mdp(image.reshape(world.features.shape))
        for image in (seen, gaussian_filter(seen, (blur, blur, 0)))
    )
    apprentice = Apprentice.fit(noisy, shown, world.edges)
    plans = (
        apprentice.plan(noisy, world.edges),
        apprentice.plan(noisy, world.edges, method="map"),
        Apprentice.fit(noisy, shown).plan(noisy),
        Apprentice.fit(blurred, shown).plan(blurred),
        Apprentice.fit(noisy, shown, shuffled).plan(noisy, shuffled),
    )
    return {name: plan.actions for name, plan in zip(METHODS, plans, strict=True)}


def report(settings: GridworldSettings, trials: Sequence[Trial]) -> Report:
    scores = {name: np.array([trial["scores"][name] for trial in trials]) for name in METHODS}
    levels = {
        noise: {name: values[:, column] for name, values in scores.items()}
        for column, noise in enumerate(settings.noises)
    }
    main = levels[settings.noise]
    results = {
        "methods": {name: estimate(values) for name, values in main.items()},
        "above_maxent": {
            name: estimate(values - main["maxent"])
            for name, values in main.items()
            if name != "maxent"
        },
        "by_noise": {
            f"{noise:g}": {name: estimate(values) for name, values in level.items()}
            for noise, level in levels.items()
        },
    }
    figures = {"noise.png": _comparison(settings, scores, main), "policies.png": _maps(trials[0])}
    return Report(results, figures)


def _comparison(
    settings: GridworldSettings, scores: dict[str, Floats], main: dict[str, Floats]
) -> Figure:
    figure = Figure(figsize=(10, 3.8), constrained_layout=True)
    curves, bars = figure.subplots(1, 2)
    draw_curves(curves, settings.noises, scores)
    curves.set(xlabel="feature noise (standard deviation)", ylabel="value (random 0, optimal 1)")
    draw_bars(bars, main)
    bars.set(xlabel=f"value at noise {settings.noise:g}")
    return figure


def _maps(trial: Trial) -> Figure:
    figure = Figure(figsize=(10, 3.8), constrained_layout=True)
    for axes, name in zip(figure.subplots(1, len(_DRAWN)), _DRAWN, strict=True):
        draw_policy(axes, np.array(trial["terrain"]), trial["first_actions"][name], name)
    figure.suptitle("First actions in the first trial. Goal green, hazards red, mud brown")
    return figure


EXPERIMENT = Experiment(
    "gridworld",
    "value under the true reward, where a random policy has 0 and the optimal one 1",
    GridworldSettings,
    40,
    run_trial,
    report,
)
