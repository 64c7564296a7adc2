"""Named skills: a saved model, or a packaged bag of one scripted demonstration."""

from collections.abc import Sequence
from pathlib import Path

from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.tasks.grasping.packaged import DATA

BAGS = DATA / "skills"


def skill_sources(skills: Sequence[str]) -> dict[str, Path]:
    """Each skill's name, which is its file's, and that file or the packaged bag's folder."""
    packaged = {each.parent.name: each.parent for each in sorted(BAGS.glob("*/metadata.yaml"))}
    sources: dict[str, Path] = {}
    for skill in skills:
        path = packaged.get(skill, Path(skill).expanduser())
        if skill not in packaged and not path.is_file():
            if path.suffix:
                raise InputError(f"skills names {skill}, which does not exist")
            raise unknown_name("packaged skill", skill, packaged)
        if not (path.stem.isidentifier() and path.stem.isascii()):
            raise InputError(
                f"pick/{path.stem} cannot name a service. Rename {skill} with letters, digits and _"
            )
        if path.stem in sources:
            raise InputError(f"two skills are named '{path.stem}'. Rename one of the files")
        sources[path.stem] = path
    return sources
