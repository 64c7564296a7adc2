"""The pictures of a control run: its learning curve, and its last episode."""

from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL.Image import Image

from mrf_policy_ros.control.episode import Episode, Outcome
from mrf_policy_ros.control.model.rigid_body import map_range
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.control.run_folder import RunFolder
from mrf_policy_ros.plots.demonstration import shown_and_done
from mrf_policy_ros.plots.frames import FRAME_SECONDS, episode_frames
from mrf_policy_ros.plots.mechanism_animation import MechanismCanvas
from mrf_policy_ros.plots.output import save_animation, save_figure


def save_pictures(folder: RunFolder, episode: Episode, policy: MechanismPolicy) -> None:
    save_figure(learning_curve(list(folder.outcomes.values()), policy), folder.curve_path)
    save_animation(animation(episode, policy), folder.animation_path, FRAME_SECONDS)
    if episode.task and episode.task.objective.shown:
        save_figure(shown_and_done(episode.task, episode), folder.path / "demonstration.png")


def animation(episode: Episode, policy: MechanismPolicy) -> list[Image]:
    task = replace(episode.task or policy.task, robot=policy.robot)
    return episode_frames(episode, partial(MechanismCanvas, task))


def learning_curve(outcomes: list[Outcome], policy: MechanismPolicy) -> Figure:
    """The reward of each episode and, where the policy has one, its first friction map."""
    task = policy.task
    name, joint = next(iter(task.actuators)), task.driven[0]
    # Behind a drive that sets its motion, a joint's efforts have no known scale.
    is_known = policy.fitted and not task.following[joint]
    friction = policy.dynamics.dry_friction[joint] if is_known else None
    panels = 1 if friction is None else 2
    figure = Figure(figsize=(4.8 * panels, 3.6), constrained_layout=True)
    _draw_rewards(figure.add_subplot(1, panels, 1), outcomes)
    if friction is not None:
        axes, ends = figure.add_subplot(1, 2, 2), map_range(task)[joint]
        axes.stairs(
            friction, np.linspace(ends[0], ends[1], len(friction) + 1), fill=True, color="#c94f45"
        )
        place, effort = ("m", "force (N)") if task.sliders[joint] else ("rad", "torque (N m)")
        axes.set_xlabel(f"position of {name} ({place})".replace("$", r"\$"))
        axes.set(title="Learned friction", ylabel=effort, xlim=ends)
        axes.set_ylim(0, max(1.2 * friction.max(), policy.dynamics.typical_efforts[joint] / 10))
    return figure


def _draw_rewards(axes: Axes, outcomes: list[Outcome]) -> None:
    experience = np.cumsum([outcome.duration for outcome in outcomes])
    rewards = np.array([outcome.reward_per_step for outcome in outcomes])
    verdicts = np.array([outcome.verdict for outcome in outcomes])
    axes.plot(experience, rewards, color="0.6", linewidth=1)
    styles = {"balanced": "og", "not balanced": "ok", "crashed": "xr"}
    for verdict, style in styles.items():
        if (chosen := verdicts == verdict).any():
            axes.plot(experience[chosen], rewards[chosen], style, markersize=5, label=verdict)
    axes.set(title="Reward", xlabel="experience (s)", ylabel="reward per step")
    axes.set(xlim=(0, 1.05 * experience[-1]), ylim=(-0.03, 1.03))
    axes.legend(loc="lower right")
