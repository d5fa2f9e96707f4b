"""Communities of high modularity in a weighted graph, by Leiden's method (Traag, Waltman and van Eck, 2019).

Modularity is the weight inside the communities, less resolution × what their volumes would put there by
chance. A node's *volume* is the total weight of its links. Each round moves nodes between communities,
divides every community into connected parts, and makes each part one node of a smaller graph.
"""

from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..compute.jit import frozen, helper, kernel

_CYCLES = 2  # A third cycle would change few rows, and take 50% longer.
_MOST_RUNS = 2**12
_LEAST_GAIN = 1e-9  # A gain under this share of a node's volume is rounding error, and could cause a loop.


class Graph(NamedTuple):
    """A symmetric graph in compressed sparse rows. A node's links to itself are only in its volume."""

    starts: Array
    targets: Array  # These are unsigned, because Numba tests every signed index for being negative.
    weights: Array
    volumes: Array

    @classmethod
    def of(cls, matrix: Matrix) -> "Graph":
        """Return the graph of a symmetric matrix that stores no zeros, and nothing on its diagonal."""
        return _frozen(matrix.indptr, matrix.indices, matrix.data, matrix.sum(axis=1))

    def contracted(self, parts: Array) -> "Graph":
        """Return the graph that has one node for each part. The parts are numbered from 0."""
        return self._contracted(parts, int(parts.max()) + 1)

    def among(self, nodes: Array) -> "Graph":
        """Return the graph of only these nodes, and of the links between them."""
        parts = np.full(len(self.volumes), len(nodes))
        parts[nodes] = np.arange(len(nodes))
        graph = self._contracted(parts, len(nodes))
        volumes, is_linked = np.zeros(len(nodes)), np.diff(graph.starts) > 0
        volumes[is_linked] = np.add.reduceat(graph.weights, graph.starts[:-1][is_linked])
        return graph._replace(volumes=frozen(volumes))

    def _contracted(self, parts: Array, count: int) -> "Graph":
        """Contract the first ``count`` parts, and drop the one after them if there is one."""
        starts, n_links = np.zeros(count + 1, np.int64), len(self.targets)
        targets, weights = np.empty(n_links, np.int32), np.empty(n_links)
        lists = np.full(count + 1, -1, np.int32), np.empty(len(parts), np.int32)
        _contract(self, frozen(parts, np.int32), lists, (starts, targets, weights), _room(count + 1))
        volumes = np.bincount(parts, self.volumes, count)[:count]
        return _frozen(starts, targets[: starts[-1]], weights[: starts[-1]], volumes)


def _frozen(starts: Array, targets: Array, weights: Array, volumes: Array) -> Graph:
    return Graph(
        frozen(starts, np.int64), frozen(targets, np.int32).view(np.uint32), frozen(weights), frozen(volumes)
    )


def communities_of(graph: Graph, resolution: float, rng: np.random.Generator, cycles: int = _CYCLES) -> Array:
    """Return each node's community, numbered from 0."""
    codes = np.arange(len(graph.volumes), dtype=np.int32)
    for _ in range(cycles):
        codes = _improved(graph, resolution, codes, rng)
    return codes


def settled(graph: Graph, resolution: float, codes: Array, rng: np.random.Generator) -> Array:
    """Return the communities once single nodes have moved to where they add most to the modularity."""
    count, codes = len(codes), codes.astype(np.int32)
    totals, sizes = np.bincount(codes, graph.volumes, count), np.bincount(codes, minlength=count)
    unused, queue = np.argsort(sizes > 0, kind="stable").astype(np.int32), _shuffled(count, rng)
    state = codes, totals, sizes, unused
    _move(graph, _cost(graph, resolution), state, queue, np.ones(count, bool), _room(count))
    return _renumbered(codes)


def _improved(graph: Graph, resolution: float, codes: Array, rng: np.random.Generator) -> Array:
    """Return the communities after rounds that start from ``codes``, until each community is one node."""
    nodes = np.arange(len(codes), dtype=np.int32)  # the node of the present graph that holds each first node
    while True:
        blocks.checkpoint()
        count, codes = len(codes), settled(graph, resolution, codes, rng)
        parts = np.arange(count, dtype=np.int32)
        state = parts, graph.volumes.copy(), np.ones(count, bool)
        _divide(graph, _cost(graph, resolution), codes, state, _shuffled(count, rng), _room(count))
        parts = _renumbered(parts)
        if parts.max() + 1 == count:
            return nodes
        of_parts = np.empty(parts.max() + 1, np.int32)
        of_parts[parts] = codes
        graph, nodes, codes = graph.contracted(parts), parts[nodes], of_parts


def _cost(graph: Graph, resolution: float) -> float:
    """Return what two nodes in one community cost, for each unit of the product of their volumes."""
    return resolution / (float(graph.volumes.sum()) or 1.0)


def _shuffled(count: int, rng: np.random.Generator) -> Array:
    """Return the nodes in random order. Very many stay in short runs, which are quicker to read."""
    run = max(1, count // _MOST_RUNS)
    nodes = (run * rng.permutation(-(-count // run))[:, None] + np.arange(run)).ravel()
    return nodes[nodes < count].astype(np.int32)


def _renumbered(codes: Array) -> Array:
    return (np.cumsum(np.bincount(codes) > 0, dtype=np.int32) - 1)[codes]


def _room(count: int) -> tuple[Array, Array]:
    """Return scratch arrays for the weight that goes to each code, and for the list of the codes met."""
    return np.zeros(count), np.empty(count + 1, np.int32)


@helper
def _links(starts: Array, node: int) -> range:
    return range(np.uint64(starts[node]), np.uint64(starts[node + 1]))


@helper
def _add(sums: Array, met: Array, n_met: int, code: int, weight: float) -> int:
    """Add a weight to a code's sum, list the code if it is new, and return the list's length."""
    before = sums[np.uint32(code)]
    met[np.uint32(n_met)], sums[np.uint32(code)] = code, before + weight
    return n_met + (before == 0)


@kernel
def _move(
    graph: Graph,
    cost: float,
    state: tuple[Array, ...],
    queue: Array,
    is_queued: Array,
    room: tuple[Array, ...],
) -> None:
    """Move each queued node to its best community, and queue again the neighbours that it leaves behind."""
    (starts, targets, weights, volumes), (codes, totals, sizes, unused), (sums, met) = graph, state, room
    count, head, waiting, n_unused = len(codes), 0, len(codes), 0
    for size in sizes:
        n_unused += size == 0
    while waiting:
        node, n_met = queue[head], 0
        head, waiting, is_queued[node] = (head + 1) % count, waiting - 1, False
        for at in _links(starts, node):
            n_met = _add(sums, met, n_met, codes[targets[at]], weights[at])
        own, price = codes[node], cost * volumes[node]
        totals[own] -= volumes[node]
        best, most = own, sums[own] - price * totals[own] + _LEAST_GAIN * volumes[node]
        for code in met[:n_met]:
            if sums[code] - price * totals[code] > most:
                best, most = code, sums[code] - price * totals[code]
            sums[code] = 0
        if most < 0 and sizes[own] > 1:  # The node does best alone.
            n_unused -= 1
            best = unused[n_unused]
        totals[best] += volumes[node]
        if best == own:
            continue
        codes[node] = best
        sizes[best] += 1
        sizes[own] -= 1
        if sizes[own] == 0:
            unused[n_unused] = own
            n_unused += 1
        for other in targets[starts[node] : starts[node + 1]]:
            if not is_queued[other] and codes[other] != best:
                queue[(head + waiting) % count], is_queued[other] = other, True
                waiting += 1


@kernel
def _divide(
    graph: Graph, cost: float, codes: Array, state: tuple[Array, ...], order: Array, room: tuple[Array, ...]
) -> None:
    """Join each node that is still alone to the best linked part of its own community."""
    (starts, targets, weights, volumes), (parts, totals, is_alone), (sums, met) = graph, state, room
    for node in order:
        if not is_alone[node]:
            continue
        best, most, n_met = node, 0.0, 0
        for at in _links(starts, node):
            if codes[targets[at]] == codes[node]:
                n_met = _add(sums, met, n_met, parts[targets[at]], weights[at])
        for part in met[:n_met]:
            if sums[part] - cost * volumes[node] * totals[part] > most:
                best, most = part, sums[part] - cost * volumes[node] * totals[part]
            sums[part] = 0
        if best != node:
            parts[node], is_alone[node], is_alone[best] = best, False, False
            totals[best] += volumes[node]


@kernel
def _contract(
    graph: Graph, parts: Array, lists: tuple[Array, ...], out: tuple[Array, ...], room: tuple[Array, ...]
) -> None:
    (first, following), (starts, targets, weights), (sums, met) = lists, out, room
    for node in range(len(parts)):  # This chains the nodes of each part in a linked list.
        following[node], first[parts[node]] = first[parts[node]], node
    for part in range(len(first) - 1):
        member, n_met = first[part], 0
        while member >= 0:
            for at in _links(graph.starts, member):
                n_met = _add(sums, met, n_met, parts[graph.targets[at]], graph.weights[at])
            member = following[member]
        end = starts[part]
        for other in met[:n_met]:
            if other != part and other < len(first) - 1:
                targets[end], weights[end] = other, sums[other]
                end += 1
            sums[other] = 0
        starts[part + 1] = end
