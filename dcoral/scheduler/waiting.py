"""The waiting jobs, indexed so that no step of a replay has to read a long queue through.

Jobs of one width share a search tree (a treap) in order of `key`, then of arrival. Each node knows the
shortest job below it, so finding the first that is short enough takes a logarithmic number of steps.
"""

from functools import partial

import numpy as np

from dcoral.common.compiled import compiled

lean = partial(
    compiled, _nrt=False
)  # for a step that makes no array: counting references would triple its time
NONE, NEVER = -1, 2**62
ESTIMATE, REQUEST = 0, 1  # the two lengths that a job may be planned with
NODE = np.dtype(
    [
        ("key", "f8"),
        ("length", "i8", 2),
        ("least", "i8", 2),  # the least lengths here or below
        ("left", "i8"),
        ("right", "i8"),
        ("parent", "i8"),
        ("tree", "i8"),  # the place of the job's width among the distinct widths
        ("luck", "i8"),  # random, and never above the parent's, which keeps a tree shallow
    ]
)


def empty_queue(tree: np.ndarray, estimate: np.ndarray, requested: np.ndarray) -> np.ndarray:
    """A node per job, then one per tree, counted from the end, whose left child is that tree's top."""
    n = len(tree)
    queue = np.zeros(n + tree.max() + 1, NODE)
    queue["left"] = queue["right"] = NONE
    queue["tree"][:n], queue["length"][:n] = tree, np.c_[estimate, requested]
    queue["luck"][:n], queue["luck"][n:] = np.random.default_rng(0).integers(NEVER, size=n), NEVER
    return queue


@lean
def top(queue: np.ndarray, tree: int) -> int:
    return queue[len(queue) - 1 - tree]["left"]


@lean
def earlier(queue: np.ndarray, a: int, b: int) -> bool:
    """Whether `a` comes before `b`. NONE comes last."""
    return a != NONE and (b == NONE or (queue[a]["key"], a) < (queue[b]["key"], b))


@lean
def add(queue: np.ndarray, job: int, key: float) -> None:
    node, parent, on_left = queue[job], len(queue) - 1 - queue[job]["tree"], True
    node["key"], node["left"], node["right"] = key, NONE, NONE
    below = queue[parent]["left"]
    while below != NONE:
        parent, on_left = below, earlier(queue, job, below)
        below = queue[parent]["left"] if on_left else queue[parent]["right"]
    _attach(queue, parent, on_left, job)
    while node["luck"] > queue[node["parent"]]["luck"]:
        _lift(queue, job)
    _recount(queue, job)
    _recount_up(queue, node["parent"])


@lean
def remove(queue: np.ndarray, job: int) -> None:
    node = queue[job]
    while node["left"] != NONE and node["right"] != NONE:
        child = (
            node["left"]
            if queue[node["left"]]["luck"] > queue[node["right"]]["luck"]
            else node["right"]
        )
        _lift(queue, child)
        _recount(queue, child)
    parent = node["parent"]
    _attach(queue, parent, queue[parent]["left"] == job, max(node["left"], node["right"]))
    _recount_up(queue, parent)


@lean
def first(queue: np.ndarray, below: int, kind: int, longest: int) -> int:
    """The first job, from this node down, whose length of this `kind` is at most `longest`."""
    if below == NONE or queue[below]["least"][kind] > longest:
        return NONE
    while True:
        left = queue[below]["left"]
        if left != NONE and queue[left]["least"][kind] <= longest:
            below = left
        elif queue[below]["length"][kind] <= longest:
            return below
        else:
            below = queue[below]["right"]


@lean
def following(queue: np.ndarray, job: int, kind: int, longest: int) -> int:
    """As `first`, among the later jobs of this one's width."""
    found = first(queue, queue[job]["right"], kind, longest)
    while found == NONE and queue[queue[job]["parent"]]["luck"] != NEVER:
        child, job = job, queue[job]["parent"]
        if queue[job]["left"] == child:
            fits = queue[job]["length"][kind] <= longest
            found = job if fits else first(queue, queue[job]["right"], kind, longest)
    return found


@lean
def head(queue: np.ndarray, n_trees: int) -> int:
    """The first job of all."""
    best = NONE
    for tree in range(n_trees):
        if top(queue, tree) != NONE:
            job = first(queue, top(queue, tree), REQUEST, NEVER)
            best = job if earlier(queue, job, best) else best
    return best


@lean
def _attach(queue: np.ndarray, parent: int, on_left: bool, child: int) -> None:
    if on_left:
        queue[parent]["left"] = child
    else:
        queue[parent]["right"] = child
    if child != NONE:
        queue[child]["parent"] = parent


@lean
def _lift(queue: np.ndarray, job: int) -> None:
    """Rotate a node above its parent."""
    parent = queue[job]["parent"]
    above, on_left = queue[parent]["parent"], queue[parent]["left"] == job
    _attach(queue, above, queue[above]["left"] == parent, job)
    _attach(queue, parent, on_left, queue[job]["right"] if on_left else queue[job]["left"])
    _attach(queue, job, not on_left, parent)
    _recount(queue, parent)


@lean
def _recount(queue: np.ndarray, job: int) -> bool:
    """Set a node's least lengths from its children's, and say whether they changed."""
    node, changed = queue[job], False
    for kind in range(2):
        least = node["length"][kind]
        for child in node["left"], node["right"]:
            least = least if child == NONE else min(least, queue[child]["least"][kind])
        changed, node["least"][kind] = changed or least != node["least"][kind], least
    return changed


@lean
def _recount_up(queue: np.ndarray, job: int) -> None:
    while queue[job]["luck"] != NEVER:
        if not _recount(queue, job):
            break
        job = queue[job]["parent"]
