"""The max-flow of Boykov and Kolmogorov (2004), on real capacities.

Two search trees, rooted at the nodes with excess and at those with a deficit, grow until they
touch. Flow then follows the path between them, and nodes cut off by it look for new parents.
Only the source's roots start active, so a graph that holds an earlier flow costs little more than
what has changed in it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Bools, Floats, Index, Ints

SOURCE, FREE, SINK = 1, 0, -1
ROOT, ORPHAN = -1, -2
_FAR = 2**30

# A call that is not inlined passes some hundred words of array descriptors, for a few of work.
_kernel = njit(cache=True, error_model="numpy", forceinline=True)


class Network(NamedTuple):
    """Arcs as in `Adjacency`, their spare capacities, and each node's supply (below 0: demand)."""

    first: Ints
    head: Ints
    sister: Ints
    residual: Floats
    excess: Floats


class _Forest(NamedTuple):
    """Each node's tree and the arc to its parent. `depth` was right at the time in `stamp`."""

    tree: Ints
    parent: Ints
    stamp: Ints
    depth: Ints


class _Queue(NamedTuple):
    """A ring of nodes, each in it at most once. `ends` counts the pops and the pushes."""

    ring: Ints
    member: Bools
    ends: Ints


def source_side(network: Network) -> Bools:
    """Saturates `network` in place. Returns (n,) the smallest source side of a minimum cut."""
    count = len(network.excess)
    forest = _Forest(
        np.empty(count, np.int8),
        np.full(count, ROOT, np.int32),
        np.zeros(count, np.int64),
        np.zeros(count, np.int32),
    )
    _saturate(network, forest, _empty_queue(count), _empty_queue(count))
    return forest.tree == SOURCE


def _empty_queue(count: int) -> _Queue:
    ring = np.empty(1 << count.bit_length(), np.uint32)
    return _Queue(ring, np.zeros(count, np.bool_), np.zeros(2, np.int64))


@_kernel
def _saturate(net: Network, forest: _Forest, active: _Queue, orphans: _Queue) -> None:
    """Grows, augments and adopts until no node is active."""
    _feed_neighbours(net)
    for node in range(len(net.excess)):
        forest.tree[node] = np.int8(net.excess[node] > 0) - np.int8(net.excess[node] < 0)
        if net.excess[node] > 0:
            _push(active, np.uint32(node))
    time = 0
    while active.ends[0] < active.ends[1]:
        current = _pop(active)
        while forest.tree[current] != FREE:
            bridge = _grow(net, forest, active, current)
            if bridge < 0:
                break
            time += 1
            _augment(net, forest, orphans, np.uint32(bridge))
            while orphans.ends[0] < orphans.ends[1]:
                orphan = _pop(orphans)
                if not _adopt(net, forest, orphan, time):
                    _release(net, forest, active, orphans, orphan)


@_kernel
def _feed_neighbours(net: Network) -> None:
    """Saturates the paths of one arc, which need no trees and carry most of the flow."""
    for node in range(len(net.excess)):
        if net.excess[node] > 0:
            supply = net.excess[node]
            for arc in range(net.first[node], net.first[node + 1]):
                other = net.head[arc]
                flow = max(min(supply, net.residual[arc], -net.excess[other]), 0.0)
                supply -= flow
                net.excess[other] += flow
                net.residual[arc] -= flow
                net.residual[net.sister[arc]] += flow
            net.excess[node] = supply


@_kernel
def _grow(net: Network, forest: _Forest, active: _Queue, node: Index) -> Index:
    """Takes in free neighbours. Returns an arc from the source's tree to the sink's, or -1."""
    tree, parent, stamp, depth = forest
    side = tree[node]
    for arc in range(net.first[node], net.first[node + 1]):
        along = arc if side == SOURCE else net.sister[arc]
        if net.residual[along] > 0:
            other = net.head[arc]
            if tree[other] == -side:
                return np.int64(along)
            is_free = tree[other] == FREE
            if is_free or (stamp[other] <= stamp[node] and depth[other] > depth[node] + 1):
                tree[other], parent[other] = side, net.sister[arc]
                stamp[other], depth[other] = stamp[node], depth[node] + 1
            if is_free:
                _push(active, other)
    return -1


@_kernel
def _augment(net: Network, forest: _Forest, orphans: _Queue, bridge: Index) -> None:
    """Sends all that fits from the source's root, across `bridge`, to the sink's root."""
    tail, tip = net.head[net.sister[bridge]], net.head[bridge]
    flow = min(net.residual[bridge], _bottleneck(net, forest, tail), _bottleneck(net, forest, tip))
    net.residual[bridge] -= flow
    net.residual[net.sister[bridge]] += flow
    _carry(net, forest, orphans, tail, flow)
    _carry(net, forest, orphans, tip, flow)


@_kernel
def _bottleneck(net: Network, forest: _Forest, node: Index) -> float:
    """The most that can flow between `node` and its terminal."""
    side, most = forest.tree[node], np.inf
    while forest.parent[node] != ROOT:
        up = np.uint32(forest.parent[node])
        most = min(most, net.residual[net.sister[up] if side == SOURCE else up])
        node = net.head[up]
    return min(most, abs(net.excess[node]))


@_kernel
def _carry(net: Network, forest: _Forest, orphans: _Queue, node: Index, flow: float) -> None:
    """Moves `flow` between `node` and its terminal, and orphans the nodes below full arcs."""
    side = forest.tree[node]
    while forest.parent[node] != ROOT:
        up = np.uint32(forest.parent[node])
        along = net.sister[up] if side == SOURCE else up
        net.residual[along] -= flow
        net.residual[net.sister[along]] += flow
        if net.residual[along] == 0:
            forest.parent[node] = ORPHAN
            _push(orphans, node)
        node = net.head[up]
    net.excess[node] -= side * flow
    if net.excess[node] == 0:
        forest.parent[node] = ORPHAN
        _push(orphans, node)


@_kernel
def _adopt(net: Network, forest: _Forest, orphan: Index, time: int) -> bool:
    """Hangs `orphan` from the neighbour nearest to its terminal, if any still reaches it."""
    side, nearest = forest.tree[orphan], _FAR
    best: Index = ORPHAN
    for arc in range(net.first[orphan], net.first[orphan + 1]):
        other = net.head[arc]
        along = net.sister[arc] if side == SOURCE else arc
        if forest.tree[other] == side and net.residual[along] > 0:
            depth = _depth(net, forest, other, time)
            if depth < nearest:
                best, nearest = np.int64(arc), depth
    if best != ORPHAN:
        forest.parent[orphan], forest.stamp[orphan], forest.depth[orphan] = best, time, nearest + 1
    return best != ORPHAN


@_kernel
def _depth(net: Network, forest: _Forest, start: Index, time: int) -> int:
    """The arcs from `start` to its root, or _FAR below an orphan. Stamps the path as checked."""
    _, parent, stamp, depth = forest
    node, steps = start, 0
    while stamp[node] != time and parent[node] >= 0:
        node, steps = net.head[np.uint32(parent[node])], steps + 1
    if parent[node] == ORPHAN:
        return _FAR
    total = steps + depth[node]
    for step in range(steps):
        stamp[start], depth[start] = time, total - step
        start = net.head[np.uint32(parent[start])]
    return total


@_kernel
def _release(net: Network, forest: _Forest, active: _Queue, orphans: _Queue, node: Index) -> None:
    """Frees `node`: its children become orphans, and whoever could take it in becomes active."""
    side = forest.tree[node]
    forest.tree[node] = FREE
    for arc in range(net.first[node], net.first[node + 1]):
        other, back = net.head[arc], net.sister[arc]
        if forest.tree[other] == side:
            if net.residual[back if side == SOURCE else arc] > 0:
                _push(active, other)
            if forest.parent[other] == back:
                forest.parent[other] = ORPHAN
                _push(orphans, other)


@_kernel
def _push(queue: _Queue, node: Index) -> None:
    """Appends `node`, unless it is waiting already."""
    if not queue.member[node]:
        queue.member[node] = True
        queue.ring[queue.ends[1] & (len(queue.ring) - 1)] = node
        queue.ends[1] += 1


@_kernel
def _pop(queue: _Queue) -> int:
    """Removes the node that has waited longest."""
    node = queue.ring[queue.ends[0] & (len(queue.ring) - 1)]
    queue.ends[0] += 1
    queue.member[node] = False
    return node
