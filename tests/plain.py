"""Slow, obvious implementations that the fast ones are tested and timed against."""

import heapq
import math
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

CATEGORIES = ("group", "name", "queue", "partition")


def paper_features(jobs):
    """One job at a time, in submit order."""
    records = jobs.reindex(columns=list({*jobs, *CATEGORIES, "memory"})).to_dict("records")
    unfinished, rows = [], []
    by_user, history = defaultdict(list), defaultdict(list)
    n_finished = arrived = 0
    for index, job in enumerate(records):
        now = job["submit"]
        while arrived < len(records) and records[arrived]["submit"] <= now:
            other = records[arrived]
            by_user[other["user"]].append(arrived)
            if not math.isnan(other["end"]):
                order = [other[name] for name in ("end", "submit", "runtime", "requested", "procs")]
                heapq.heappush(unfinished, (*order, arrived))
            arrived += 1
        while unfinished and unfinished[0][0] <= now:
            position = heapq.heappop(unfinished)[-1]
            other = records[position]
            history[other["user"]].append(other)
            by_user[other["user"]].remove(position)
            n_finished += 1
        past = history[job["user"]]
        runtimes = [other["runtime"] for other in past]
        running = [
            records[i] for i in by_user[job["user"]] if i != index and records[i]["start"] <= now
        ]
        width = mean([other["procs"] for other in past])
        row = [job["requested"], job["procs"], 0 if math.isnan(job["memory"]) else job["memory"]]
        row += [1000 * len(past) / max(n_finished, 1)]
        row += [bool(past) and str(past[-1][name]) != str(job[name]) for name in CATEGORIES]
        row += (runtimes[:-4:-1] + [0, 0, 0])[:3] + [
            mean(runtimes[-2:]),
            mean(runtimes[-3:]),
            mean(runtimes),
        ]
        row += [width, job["procs"] / width if past else 0]
        procs = [other["procs"] for other in running]
        elapsed = [now - other["start"] for other in running]
        row += [len(running), sum(procs), mean(procs), sum(elapsed), max(elapsed, default=0)]
        row += [now - past[-1]["end"] if past else 0]
        for period in 86_400, 604_800:
            angle = 2 * math.pi * ((now + job["utc_offset"]) % period) / period
            row += [math.sin(angle), math.cos(angle)]
        rows.append(row)
    return np.array(rows)


def mean(values):
    return sum(values) / len(values) if values else 0


def job_dicts(jobs):
    """A dict for each job, with its runtime cut at its request."""
    columns = ["submit", "requested", "runtime", "procs", "user"]
    rows = jobs[columns].assign(account=jobs.get("account", "")).to_dict("records")
    for index, job in enumerate(rows):
        job.update(index=index, runtime=min(job["runtime"], job["requested"]))
    return rows


def expected_end(job, now, plan, correction):
    estimate = job[plan]
    elapsed = now - job["start"]
    if correction == "slurm" and estimate <= elapsed:
        return now + math.ceil((job["requested"] - elapsed) / 2)
    steps = iter([1, 5, 15, 30, 60, 120, 300, 600, 1200, 3000, 6000])
    while estimate <= elapsed:
        step = 60 * next(steps, math.inf)
        estimate += {"request": math.inf, "pbs": job["estimate"], "steps": step}[correction]
    return job["start"] + min(estimate, job["requested"])


def first_estimate(job, estimates, runtimes):
    if not isinstance(estimates, str):
        return min(estimates[job["index"]], job["requested"])
    last_two = math.ceil(mean(runtimes[-2:])) if len(runtimes) > 1 else math.inf
    return min(last_two, job["requested"])


def reservation(width, free, now, ends):
    """When so many processors are first free, and how many more are free then."""
    time = now
    for end, procs in sorted(ends):
        if free < width or end == time:
            free += procs
            time = end
    return time, free - width


def easy(
    jobs,
    machine,
    estimates,
    shortest=False,
    correction="request",
    patience=math.inf,
    plan="estimate",
):
    """Start times under EASY backfilling. `estimates` is a number per job, or "last-two"."""
    arrivals = job_dicts(jobs)
    upcoming = arrivals[::-1]
    waiting, running = [], []
    history = defaultdict(list)
    now = -math.inf

    def free():
        return machine - sum(job["procs"] for job in running)

    def begin(job):
        job["start"] = now
        waiting.remove(job)
        running.append(job)

    while upcoming or waiting:
        events = [job["start"] + job["runtime"] for job in running]
        events += [job["submit"] for job in upcoming[-1:]]
        events += [
            expected_end(job, now, plan, correction)
            for job in running
            if correction != "slurm" or now - job["start"] < job["estimate"]
        ]
        now = min(events)
        for job in ending(running, now):
            running.remove(job)
            history[job["user"]].append(job["runtime"])
        while upcoming and upcoming[-1]["submit"] == now:
            waiting.append(job := upcoming.pop())
            job["estimate"] = first_estimate(job, estimates, history[job["user"]])
        while waiting and waiting[0]["procs"] <= free():
            begin(waiting[0])
        idle = free()
        if not waiting or not idle:
            continue
        head, *others = waiting
        ends = [(expected_end(job, now, plan, correction), job["procs"]) for job in running]
        reserved, spare = reservation(head["procs"], idle, now, ends)
        overdue = now - head.setdefault("promise", reserved) >= patience
        for job in sorted(others, key=lambda job: job["estimate"]) if shortest else others:
            late = now + job["requested" if overdue else "estimate"] > reserved
            if job["procs"] <= idle and not (late and job["procs"] > spare):
                begin(job)
                spare -= job["procs"] if late else 0
                idle -= job["procs"]
    return np.array([job["start"] for job in arrivals])


def ending(running, now):
    ended = [job for job in running if job["start"] + job["runtime"] == now]
    return sorted(ended, key=lambda job: job["index"])


class HeadStarts:
    """`estimate` is "request", "rule", or a number for each job."""

    def __init__(self, hours=0, estimate="request", ramp=(10, 86_400, 0.5), revised=0):
        self.hours, self.estimate, self.ramp, self.revised = hours, estimate, ramp, revised

    def seconds(self, job, ended):
        short, long, trust = self.ramp
        named = isinstance(self.estimate, str)
        estimate = job["requested"] if named else self.estimate[job["index"]]
        past = siblings(job, ended) or [other for other in ended if other["user"] == job["user"]]
        if named and self.estimate == "rule" and past:
            estimate = estimate * min(past[-1]["runtime"] / estimate, 1) ** trust
        share = math.log(long / min(max(estimate, short), long)) / math.log(long / short)
        return math.floor(3600 * self.hours * share)

    def steer(self, waiting, ended, now):
        """Set head starts, as a run on the minute would, and say whether any changed."""
        just_ended = [job for job in ended if job["start"] + job["runtime"] > now - 60]
        before = [job.get("head_start", 0) for job in waiting]
        for job in waiting:
            revise = siblings(job, just_ended) and job in siblings(job, waiting)[: self.revised]
            if revise or "head_start" not in job:
                job["head_start"] = self.seconds(job, ended)
        return before != [job["head_start"] for job in waiting]


def siblings(job, among):
    return [
        other
        for other in among
        if (other["user"], other["requested"]) == (job["user"], job["requested"])
    ]


class ByArrival:
    """The scheduler sees all of the waiting jobs, by arrival less head start."""

    period = math.inf

    def queue(self, waiting, free):
        return sorted(waiting, key=lambda job: job["submit"] - job.get("head_start", 0))


class Multifactor:
    """Slurm's priority, under a Priority's `weights`, for a scheduler that sees `depth` jobs."""

    def __init__(self, weights, jobs, machine, depth=math.inf):
        self.weights, self.machine, self.depth = weights, machine, depth
        self.period = weights.period
        self.associations = {(job["account"], job["user"]) for job in job_dicts(jobs)}
        self.usage = Counter()  # by account, and by (account, user)
        self.calculated = -math.inf
        self.outdated = False
        self.hidden = []

    def calculate(self, started, now):
        used = Counter()
        for job in started:
            seconds = min(job["start"] + job["runtime"], now) - max(job["start"], now - self.period)
            for payer in job["account"], (job["account"], job["user"]):
                used[payer] += job["procs"] * max(seconds, 0)
        half_life = self.weights.half_life or math.inf
        for payer in used:
            self.usage[payer] = (self.usage[payer] + used[payer]) * 0.5 ** (self.period / half_life)
        self.calculated = now
        self.outdated = True

    def priority(self, job):
        weights, most = self.weights, self.weights.max_age
        usage = {pair: (self.usage[pair[0]], self.usage[pair]) for pair in self.associations}
        no_lighter = sum(other >= usage[job["account"], job["user"]] for other in usage.values())
        age = max(self.calculated - job["submit"], 0)
        size = job["procs"] / self.machine
        # As `dcoral steer` does: stop a step or two short of the maximum age, and end in 8.
        step = max(most / 100, 60)
        seconds = min(job.get("head_start", 0), (math.floor((most - age) / step) - 1) * step)
        site = max(math.floor((seconds * weights.age / most - 8) / 10) * 10 + 8, 0)
        return math.floor(
            weights.age * min(age, most) / most
            + weights.fair_share * (no_lighter / len(usage))
            + weights.job_size * (1 - size if weights.favor_small else size)
            + site
        )

    def place(self, job):
        return -self.priority(job), job["index"]

    def queue(self, waiting, free):
        n_seen = len(waiting) - len(self.hidden)
        could_matter = len(waiting) > 1 and any(job["procs"] <= free for job in waiting)
        if (self.outdated and (self.hidden or could_matter)) or (
            self.hidden and n_seen < self.depth / 2
        ):
            self.outdated = False
            self.hidden = list(waiting) if len(waiting) > self.depth else []
            while self.hidden and len(waiting) - len(self.hidden) < self.depth:
                oldest = {(job["account"], job["user"]): job for job in reversed(self.hidden)}
                self.hidden.remove(min(oldest.values(), key=self.place))
        return sorted((job for job in waiting if job not in self.hidden), key=self.place)


def backfilling(jobs, machine, reservations=1, head_starts=None, shortest=False, order=None):
    """Start times with any number of reservations, planning with requests.

    Every pass works out the queue's order, and the whole plan, afresh.
    """
    order = order or ByArrival()
    arrivals = job_dicts(jobs)
    upcoming = arrivals[::-1]
    waiting, running, ended = [], [], []
    now = arrivals[0]["submit"] // 60 * 60
    period_end = now + order.period
    while upcoming or waiting:
        events = [job["start"] + job["runtime"] for job in running]
        events += [period_end] + [job["submit"] for job in upcoming[-1:]]
        now = min(*events, now - now % 60 + 60 if head_starts and waiting else math.inf)
        if now == period_end:
            order.calculate(ended + running, now)
            period_end += order.period
        for job in ending(running, now):
            running.remove(job)
            ended.append(job)
        while upcoming and upcoming[-1]["submit"] == now:
            waiting.append(upcoming.pop())
        moved = head_starts and now % 60 == 0 and head_starts.steer(waiting, ended, now)
        if moved or now in events:
            schedule(waiting, running, now, machine, order, reservations, shortest)
    return np.array([job["start"] for job in arrivals])


def schedule(waiting, running, now, machine, order, reservations, shortest):
    def begin(job):
        job["start"] = now
        waiting.remove(job)
        running.append(job)

    while True:
        free = machine - sum(job["procs"] for job in running)
        if not (waiting and free):
            return
        queue = order.queue(waiting, free)
        if queue[0]["procs"] > free:
            break
        begin(queue[0])
    held = [(job["start"], job["start"] + job["requested"], job["procs"]) for job in running]
    while queue:
        job = queue.pop(0)
        starts = [now, *sorted(end for _, end, _ in held)] if reservations else [now]
        start = next((start for start in starts if fits(job, start, held, machine)), None)
        if start is not None:
            held.append((start, start + job["requested"], job["procs"]))
            reservations -= start > now
        if start == now:
            begin(job)
        if shortest and not reservations:
            queue.sort(key=lambda job: (job["requested"], job["index"]))


def fits(job, start, held, machine):
    moments = [start] + [begin for begin, _, _ in held if start < begin < start + job["requested"]]
    return all(
        job["procs"] + sum(procs for begin, end, procs in held if begin <= time < end) <= machine
        for time in moments
    )


def table(**columns):
    """A job table from a few columns, the rest made up."""
    jobs = pd.DataFrame(columns)
    defaults = {
        "job_id": jobs.index.astype(str),
        "user": "u",
        "procs": 1,
        "status": "completed",
        "utc_offset": 0.0,
    }
    jobs = jobs.assign(**{name: value for name, value in defaults.items() if name not in jobs})
    jobs["start"] = jobs.get("start", jobs["submit"])
    return jobs.assign(end=jobs["start"] + jobs["runtime"])
