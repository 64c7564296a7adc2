"""The settings of apprenticeship learning."""

from dataclasses import dataclass

from mrf_policy_ros.settings import Settings, setting


@dataclass(frozen=True)
class ApprenticeSettings(Settings):
    """They are saved with the model: planning must use the sweeps that the fit used."""

    sweeps: int = setting(4, "sum-product sweeps at each time step", low=1, high=100)
    learn_xi: bool = setting(False, "learn xi too, at several times the cost; otherwise it is 0")
    reward_penalty: float = setting(
        0.005, "the penalty on the square of each reward weight times its feature's range", low=1e-9
    )
    edge_penalty: float = setting(0.5, "the penalty on the squares of lambda and lambda xi", low=0)
    max_edge_weight: float = setting(5.0, "the largest lambda", low=0, high=100)
    folds: int = setting(4, "held-out folds that judge the graph; below 2, it is trusted", low=0)
    required_gain: float = setting(
        0.02, "the nats that the graph must gain on held-out steps", low=0
    )
