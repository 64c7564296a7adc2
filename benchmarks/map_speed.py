"""MAP labels on a 6-NN Potts field, beside PyMaxflow and gco, in CPU seconds.

    pip install PyMaxflow gco-wrapper
    python benchmarks/map_speed.py            # 100,000 points, against the peers
    python benchmarks/map_speed.py --scaling  # time and memory at a million points

Each solver starts from the same arrays, so building its graph is part of its time.
"""

import argparse
import time
import tracemalloc

import numpy as np

from mrf_policy_ros.fields import PairwiseField, knn_edges, map_labels


def problem(points, labels, seed, strength):
    """Noisy evidence for 60 regions of a cube of points, which come in no particular order."""
    rng = np.random.default_rng(seed)
    cloud, centres = rng.random((points, 3)), rng.random((60, 3))
    region = np.argmin((centres**2).sum(axis=1) - 2 * cloud @ centres.T, axis=1)
    unary = (region[:, None] % labels != np.arange(labels)) + rng.normal(0, 0.7, (points, labels))
    edges = knn_edges(cloud, 6)
    return unary - unary.min(), edges, strength * rng.uniform(0.5, 1.5, len(edges))


def ours(unary, edges, weights):
    return map_labels(PairwiseField.potts(unary, edges, weights))


def pymaxflow(unary, edges, weights):
    """One cut for two labels. For more, expansion moves, which it offers only on grids."""
    nodes, (one, other) = np.arange(len(unary)), edges.T
    if unary.shape[1] == 2:
        return cut(unary[:, 1] - unary[:, 0], one, other, weights, weights).astype(int)
    labels, offer, untried = np.zeros(len(unary), int), 1, unary.shape[1]
    while untried:
        neither = weights * (labels[one] != labels[other])
        first, second = weights * (labels[other] != offer), weights * (labels[one] != offer)
        half = (first + second - neither) / 2
        rise = unary[:, offer] - unary[nodes, labels]
        rise += np.bincount(one, first - neither - half, len(unary))
        rise += np.bincount(other, second - neither - half, len(unary))
        moved = cut(rise, one, other, half, half) & (labels != offer)
        labels[moved] = offer
        untried = unary.shape[1] - 1 if moved.any() else untried - 1
        offer = (offer + 1) % unary.shape[1]
    return labels


def cut(rise, one, other, forwards, backwards):
    import maxflow

    graph = maxflow.Graph[float](len(rise), len(one))
    nodes = graph.add_nodes(len(rise))
    graph.add_edges(one, other, forwards, backwards)
    graph.add_grid_tedges(nodes, np.maximum(rise, 0), np.maximum(-rise, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def gco(unary, edges, weights):
    """It takes whole numbers, so the energies are scaled and rounded."""
    from gco import cut_general_graph

    costs, pulls = (np.round(1000 * values).astype(np.int32) for values in (unary, weights))
    differ = 1 - np.eye(unary.shape[1], dtype=np.int32)
    return cut_general_graph(edges, pulls, costs, differ, down_weight_factor=1)


def timed(solver, arrays):
    began = time.process_time()
    labels = solver(*arrays)
    return time.process_time() - began, PairwiseField.potts(*arrays).energy(labels)


def against_peers(seeds, strength):
    print("labels  ours s  PyMaxflow s  gco s  ratio to the faster  energy above the lower")
    for labels in (2, 8, 16):
        problems = (problem(100_000, labels, seed, strength) for seed in seeds)
        runs = np.array([[timed(s, arrays) for s in (ours, pymaxflow, gco)] for arrays in problems])
        seconds, energies = runs[..., 0], runs[..., 1]
        ratios = seconds[:, 0] / seconds[:, 1:].min(axis=1)
        excess = (energies[:, 0] / energies[:, 1:].min(axis=1) - 1).max()
        times = "{:6.3f}  {:11.3f}  {:5.2f}".format(*np.median(seconds, axis=0))
        spread = f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
        print(f"{labels:6}  {times}  {spread}  at most {excess:+.4%}")


def cost_at(points, labels, seeds, strength):
    """The median seconds and peak megabytes. Time is that of a second call, on warm memory."""
    runs = []
    for seed in seeds:
        arrays = problem(points, labels, seed, strength)
        tracemalloc.start()
        ours(*arrays)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        runs.append((timed(ours, arrays)[0], peak))
    return np.median(runs, axis=0)


def scaling(seeds, strength):
    for labels in (2, 8, 16):
        small, large = (cost_at(points, labels, seeds, strength) for points in (10**5, 10**6))
        time_growth, memory_growth = large / small
        print(
            f"{labels} labels, a million points: {large[0]:.2f} s ({time_growth:.1f} times that "
            f"of 100,000), {large[1]:.0f} MB ({memory_growth:.1f} times)"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102, 103, 104])
    parser.add_argument("--strength", type=float, default=0.3, help="the mean edge weight")
    parser.add_argument("--scaling", action="store_true")
    options = parser.parse_args()
    ours(*problem(1000, 3, 0, 1.0))  # Compiles the kernels.
    (scaling if options.scaling else against_peers)(options.seeds, options.strength)
