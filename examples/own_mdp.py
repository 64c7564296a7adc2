"""Teaches a robot in a corridor to reach a dock that it senses poorly, and draws the policy."""

import numpy as np
from matplotlib.figure import Figure

from mrf_policy_ros.fields import grid_edges
from mrf_policy_ros.policies import Apprentice, TabularMDP

rng = np.random.default_rng(0)
cells, stay = np.arange(60), np.eye(60)

# An (S, S) matrix for each action, dense or sparse: left and right, which slip one time in five.
transitions = [0.8 * stay[np.clip(cells + step, 0, 59)] + 0.2 * stay for step in (-1, 1)]
# An (S, k) table of features: here one noisy reading of the dock's beacon.
beacon = np.exp(-(((cells - 40) / 6) ** 2)) + rng.normal(0, 0.3, 60)
mdp = TabularMDP(transitions, beacon[:, None], horizon=20, discount=0.95)

# Demonstrations are (states, actions). These come from a script that knows where the dock is.
towards_dock = np.tile(cells < 40, (mdp.horizon, 1))
demonstrations = [mdp.rollout(towards_dock, start, rng) for start in (12, 25, 33, 48, 57)]

# The graph says which states should act alike. Without one, this is MaxEnt IRL.
figure = Figure(figsize=(8, 4), constrained_layout=True)
for axes, edges in zip(figure.subplots(2), (None, grid_edges([60])), strict=True):
    apprentice = Apprentice.fit(mdp, demonstrations, edges)
    actions = apprentice.plan(mdp, edges).actions[0]
    print(apprentice.describe(), f"agrees in {np.mean(actions == towards_dock[0]):.0%}\n", sep="\n")
    axes.plot(beacon, color="lightgrey")
    for action, arrow in enumerate("<>"):
        axes.plot(cells[actions == action], 0 * cells[actions == action], arrow)
    axes.set(title=f"lambda = {apprentice.edge_weight:.1f}", xlabel="cell", ylabel="beacon")

apprentice.save("apprentice.npz")
figure.savefig("policy.png")
