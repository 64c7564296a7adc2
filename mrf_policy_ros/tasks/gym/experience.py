"""The steps of a Gymnasium task's episodes, and what they say of how the task ends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mrf_policy_ros.arrays import Bools
from mrf_policy_ros.control.episode import Episode, Transitions

_OPENING = 15  # steps
_STEPS_ASTRAY = 5  # enough to learn that it is bad


@dataclass(frozen=True, eq=False)
class Experience(Transitions):
    """Its states are the task's observations. No step is terminal by the clock."""

    time_limit: int

    @classmethod
    def within(cls, episodes: Sequence[Episode], time_limit: int) -> "Experience":
        """`time_limit` holds until an episode shows the real one."""
        longest = max(episodes, key=len)
        equals = [episode for episode in episodes if len(episode) == len(longest)]
        # Many tasks report their own time limit as a termination.
        if not longest.terminated or len(equals) > max(1, len(episodes) // 2):
            time_limit = len(longest)
        steps = Transitions.of(episodes)
        steps = replace(steps, terminal=steps.terminal & (steps.ages + 1 < time_limit))
        return cls(**vars(steps), time_limit=time_limit)

    def without_runaways(self) -> "Experience":
        """Drops the rest of any stray into far and far worse states, which would swamp the scales.

        What counts as near, and as bad, comes from the opening steps and from the best episode.
        """
        starts = np.flatnonzero(self.ages == 0)
        episode = np.cumsum(self.ages == 0) - 1
        best = episode == np.add.reduceat(self.rewards, starts).argmax()
        typical = (self.ages < _OPENING) | (best & (len(starts) > 1))
        top, low = self.rewards[typical].max(), self.next_states[typical].min(axis=0)
        span = np.ptp(self.next_states[typical], axis=0)
        far = (np.abs(self.next_states - low - span / 2) > 2 * span).any(axis=1)
        astray = far & (self.rewards < top - 10 * np.ptp(self.rewards[typical]))
        for _ in range(_STEPS_ASTRAY):
            astray = astray & np.roll(astray, 1)
        return self.where(~astray | self.terminal)

    def ended_well(self) -> Bools:
        """(n,) the terminal steps that paid more than going on for half the time limit would."""
        usual = self.rewards[~self.terminal].mean() if not self.terminal.all() else 0.0
        return self.terminal & (self.rewards > usual * self.time_limit / 2)
