"""The executor's named skills, each a model that was shown a carry."""

from collections.abc import Sequence
from pathlib import Path

from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.grasping.model_files import load_model
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.settings import PlanSettings, TeachSettings
from mrf_policy_ros.manipulation.teaching.training_set import teach
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.signals import abandonable
from mrf_policy_ros.progress import COMPILING, Progress
from mrf_policy_ros.recordings.demonstrations import usable_demonstrations
from mrf_policy_ros.recordings.settings import DemonstrationSettings
from mrf_policy_ros.tasks.grasping.skills import skill_sources


def open_skills(
    node: BaseNode, skills: Sequence[str], hand: Hand, with_color: PlanSettings | None
) -> dict[str, GraspModel]:
    """By name, and ready to plan. A packaged demonstration is learned from here."""
    models = {}
    for name, path in skill_sources(skills).items():
        with abandonable(), Progress(COMPILING, node.announce):
            model = _learned(node, path) if path.is_dir() else load_model(path)
            models[name] = model.with_hand(hand)
            models[name].warm_up(with_color)
        node.announce(f"pick/{name} is ready{model.skill.describe()}")
    return models


def _learned(node: BaseNode, bag: Path) -> GraspModel:
    node.announce(f"Learning '{bag.name}' from one scripted demonstration...")
    shown = usable_demonstrations(bag, DemonstrationSettings(), node.warn)
    return teach(shown, TeachSettings(appearance="off"))[0]
