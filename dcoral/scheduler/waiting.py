"""The waiting jobs, indexed so that no step of a replay has to read a long queue through.

Jobs of one width share a search tree (a treap) in order of `key`, then of arrival. Each node knows
the shortest job below it, so the first that is short enough is found in logarithmic time.
"""

import numpy as np
from numba.extending import register_jitable

# A part of the simulator's loop that makes no array. Counting references would triple its time.
compiled_step = register_jitable(_nrt=False)

NONE, NEVER = -1, 2**62
ESTIMATE, REQUEST = 0, 1  # the two kinds of length that a job may be planned with
NODE = np.dtype(
    [
        ("key", "f8"),
        ("length", "i8", 2),
        ("least", "i8", 2),  # the least lengths here or below
        ("width", "i8"),
        ("root", "i8"),  # the node above the top of this one's tree
        ("left", "i8"),
        ("right", "i8"),
        ("parent", "i8"),
        ("height", "i8"),  # random, and never above the parent's, which keeps a tree shallow
    ]
)


def empty_queue(width: np.ndarray, estimate: np.ndarray, requested: np.ndarray) -> np.ndarray:
    """A node for each job, then a root for each width, rising. A tree is its root's left child."""
    n_jobs = len(width)
    widths, tree = np.unique(width, return_inverse=True)
    queue = np.zeros(n_jobs + len(widths), NODE)
    queue["width"] = np.r_[width, widths]
    queue["left"] = queue["right"] = NONE
    queue["height"] = NEVER
    queue["height"][:n_jobs] = np.random.default_rng(0).integers(NEVER, size=n_jobs)
    queue["root"][:n_jobs] = n_jobs + tree
    queue["length"][:n_jobs] = np.c_[estimate, requested]
    return queue


@compiled_step
def earlier(queue: np.ndarray, a: int, b: int) -> bool:
    """Whether job `a` comes before job `b`. NONE comes last."""
    return a != NONE and (b == NONE or (queue[a].key, a) < (queue[b].key, b))


@compiled_step
def add(queue: np.ndarray, job: int, key: float) -> None:
    """Put a job in the queue. The lowest key comes first."""
    node = queue[job]
    node.key = key
    node.left = node.right = NONE
    parent = node.root
    on_left = True
    below = queue[parent].left
    while below != NONE:
        parent = below
        on_left = earlier(queue, job, parent)
        below = queue[parent].left if on_left else queue[parent].right
    _attach(queue, parent, on_left, job)
    while node.height > queue[node.parent].height:
        _lift(queue, job)
    _recount(queue, job)
    _recount_up(queue, node.parent)


@compiled_step
def remove(queue: np.ndarray, job: int) -> None:
    """Take a job out of the queue."""
    node = queue[job]
    while node.left != NONE and node.right != NONE:
        child = node.left if queue[node.left].height > queue[node.right].height else node.right
        _lift(queue, child)
        _recount(queue, child)
    _attach(queue, node.parent, queue[node.parent].left == job, max(node.left, node.right))
    _recount_up(queue, node.parent)


@compiled_step
def first(queue: np.ndarray, below: int, kind: int, longest: int) -> int:
    """The first job, from this node down, whose length of this `kind` is at most `longest`."""
    if below == NONE or queue[below].least[kind] > longest:
        return NONE
    while True:
        left = queue[below].left
        if left != NONE and queue[left].least[kind] <= longest:
            below = left
        elif queue[below].length[kind] <= longest:
            return below
        else:
            below = queue[below].right


@compiled_step
def following(queue: np.ndarray, job: int, kind: int, longest: int) -> int:
    """As `first`, among the later jobs of this one's width."""
    found = first(queue, queue[job].right, kind, longest)
    while found == NONE and queue[job].parent != queue[job].root:
        child = job
        job = queue[job].parent
        if queue[job].left == child:
            fits = queue[job].length[kind] <= longest
            found = job if fits else first(queue, queue[job].right, kind, longest)
    return found


@compiled_step
def _attach(queue: np.ndarray, parent: int, on_left: bool, child: int) -> None:
    if on_left:
        queue[parent].left = child
    else:
        queue[parent].right = child
    if child != NONE:
        queue[child].parent = parent


@compiled_step
def _lift(queue: np.ndarray, job: int) -> None:
    """Rotate a node above its parent."""
    parent = queue[job].parent
    above = queue[parent].parent
    on_left = queue[parent].left == job
    _attach(queue, above, queue[above].left == parent, job)
    _attach(queue, parent, on_left, queue[job].right if on_left else queue[job].left)
    _attach(queue, job, not on_left, parent)
    _recount(queue, parent)


@compiled_step
def _recount(queue: np.ndarray, job: int) -> bool:
    """Set a node's least lengths from its children's, and say whether they changed."""
    node = queue[job]
    changed = False
    for kind in ESTIMATE, REQUEST:
        least = node.length[kind]
        for child in node.left, node.right:
            if child != NONE:
                least = min(least, queue[child].least[kind])
        changed |= least != node.least[kind]
        node.least[kind] = least
    return changed


@compiled_step
def _recount_up(queue: np.ndarray, job: int) -> None:
    while queue[job].height != NEVER and _recount(queue, job):
        job = queue[job].parent
