"""Makes a registered environment by name, and films it if it can draw itself."""

import os
import sys
from typing import Any

import gymnasium
from numpy.typing import NDArray

from mrf_policy_ros.errors import InputError

MAX_FRAMES = 100


def open_environment(name: str) -> "FrameRecorder":
    """`module:Name-v0` imports the module first, from the current folder too."""
    if ":" in name:
        sys.path.insert(0, os.getcwd())
    try:
        env = gymnasium.make(name)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError, AssertionError) as error:
        raise InputError(f"cannot make the environment '{name}': {error}") from error
    if "rgb_array" in env.metadata.get("render_modes", ()):
        # Making it anew with a render mode would open a user's hardware twice.
        env.unwrapped.render_mode = "rgb_array"
    return FrameRecorder(env)


class FrameRecorder(gymnasium.Wrapper[Any, Any, Any, Any]):
    """While `recording`, keeps up to MAX_FRAMES evenly spaced pictures of the current episode."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self.recording = False
        self.frames: list[NDArray[Any]] = []
        self._steps, self._every = 0, 1

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        if self.recording and self.render_mode == "rgb_array" and self._steps % self._every == 0:
            self._record()
        self._steps += self.recording
        return result

    def _record(self) -> None:
        try:
            picture: Any = self.env.render()
            self.frames.append(picture.copy())
        except Exception:  # a missing pygame or display must not cost the episode
            self.recording, self.frames = False, []
        if len(self.frames) > MAX_FRAMES:
            self.frames, self._every = self.frames[::2], 2 * self._every
