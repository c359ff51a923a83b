"""Slow, obvious implementations that the fast ones are tested and timed against."""

import heapq
import math
from collections import defaultdict

import numpy as np
import pandas as pd

CATEGORIES = ("group", "name", "queue", "partition")


def paper_features(jobs):
    """One job at a time, in submit order."""
    records = jobs.reindex(columns=list({*jobs, *CATEGORIES, "memory"})).to_dict("records")
    unfinished, by_user = [], defaultdict(list)
    history, n_finished, arrived, rows = defaultdict(list), 0, 0, []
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
        procs, elapsed = (
            [other["procs"] for other in running],
            [now - other["start"] for other in running],
        )
        row += [len(running), sum(procs), mean(procs), sum(elapsed), max(elapsed, default=0)]
        row += [now - past[-1]["end"] if past else 0]
        for period in 86_400, 604_800:
            angle = 2 * math.pi * ((now + job["utc_offset"]) % period) / period
            row += [math.sin(angle), math.cos(angle)]
        rows.append(row)
    return np.array(rows)


def mean(values):
    return sum(values) / len(values) if values else 0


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
    arrivals = jobs[["submit", "requested", "runtime", "procs", "user"]].to_dict("records")
    for index, job in enumerate(arrivals):
        job["runtime"] = min(job["runtime"], job["requested"])
        job["estimate"] = (
            None if isinstance(estimates, str) else min(estimates[index], job["requested"])
        )
    waiting, running, history, upcoming, now = [], [], defaultdict(list), arrivals[::-1], -math.inf

    def expected_end(job):
        estimate, elapsed = job[plan], now - job["start"]
        if correction == "slurm" and estimate <= elapsed:
            return now + math.ceil((job["requested"] - elapsed) / 2)
        steps = iter([1, 5, 15, 30, 60, 120, 300, 600, 1200, 3000, 6000])
        while estimate <= elapsed:
            estimate += {
                "request": math.inf,
                "pbs": job["estimate"],
                "steps": 60 * next(steps, math.inf),
            }[correction]
        return job["start"] + min(estimate, job["requested"])

    def free():
        return machine - sum(job["procs"] for job in running)

    def begin(job):
        job["start"] = now
        waiting.remove(job)
        running.append(job)

    for index, job in enumerate(arrivals):
        job["index"] = index
    while upcoming or waiting:
        events = [job["start"] + job["runtime"] for job in running] + [
            job["submit"] for job in upcoming[-1:]
        ]
        events += [
            expected_end(job)
            for job in running
            if correction != "slurm" or now - job["start"] < job["estimate"]
        ]
        now = min(events)
        for job in sorted(
            (job for job in running if job["start"] + job["runtime"] == now),
            key=lambda job: job["index"],
        ):
            running.remove(job)
            history[job["user"]].append(job["runtime"])
        while upcoming and upcoming[-1]["submit"] == now:
            waiting.append(job := upcoming.pop())
            if job["estimate"] is None:
                last = history[job["user"]][-2:]
                job["estimate"] = min(
                    math.ceil(mean(last)) if len(last) == 2 else math.inf, job["requested"]
                )
        while waiting and waiting[0]["procs"] <= free():
            begin(waiting[0])
        if not waiting or not free():
            continue
        head, ends = waiting[0], sorted((expected_end(job), job["procs"]) for job in running)
        available, shadow = free(), now
        for end, procs in ends:
            if available < head["procs"] or end == shadow:
                available, shadow = available + procs, end
        spare, idle = available - head["procs"], free()
        length = "requested" if now - head.setdefault("promise", shadow) >= patience else "estimate"
        for job in (
            sorted(waiting[1:], key=lambda job: job["estimate"]) if shortest else waiting[1:]
        ):
            late = now + job[length] > shadow
            if job["procs"] <= idle and not (late and job["procs"] > spare):
                begin(job)
                spare, idle = spare - late * job["procs"], idle - job["procs"]
    return np.array([job["start"] for job in arrivals])


def backfilling(
    jobs,
    machine,
    reservations=1,
    hours=0,
    looks="request",
    ramp=(10, 86_400, 0.5),
    revised=0,
    shortest=False,
):
    """Start times with head starts and any number of reservations, planning with requests.

    `looks` is "request", "rule" or a number per job. Every pass plans the whole queue afresh.
    """
    arrivals = jobs[["submit", "requested", "runtime", "procs", "user"]].to_dict("records")
    for index, job in enumerate(arrivals):
        job |= {"index": index, "runtime": min(job["runtime"], job["requested"]), "lead": None}
    waiting, running, ended, upcoming, now, last_tick = (
        [],
        [],
        [],
        arrivals[::-1],
        -math.inf,
        -math.inf,
    )

    short, long, trust = ramp

    def siblings(job, among):
        return [
            other
            for other in among
            if (other["user"], other["requested"]) == (job["user"], job["requested"])
        ]

    def lead(job):
        estimate = job["requested"] if isinstance(looks, str) else looks[job["index"]]
        past = siblings(job, ended) or [other for other in ended if other["user"] == job["user"]]
        if isinstance(looks, str) and looks == "rule" and past:
            estimate = estimate * min(past[-1]["runtime"] / estimate, 1) ** trust
        return math.floor(
            3600
            * hours
            * (math.log(long / min(max(estimate, short), long)) / math.log(long / short))
        )

    def fits(job, start, held):
        moments = [start] + [
            begin for begin, _, _ in held if start < begin < start + job["requested"]
        ]
        return all(
            job["procs"] + sum(n for begin, end, n in held if begin <= t < end) <= machine
            for t in moments
        )

    while upcoming or waiting:
        events = [job["start"] + job["runtime"] for job in running] + [
            job["submit"] for job in upcoming[-1:]
        ]
        now = min(events + ([now - now % 60 + 60] if hours and waiting else []))
        for job in sorted(running, key=lambda job: job["index"]):
            if job["start"] + job["runtime"] == now:
                running.remove(job)
                ended.append(job)
        while upcoming and upcoming[-1]["submit"] == now:
            waiting.append(upcoming.pop())
        changed = now in events
        if now % 60 == 0:
            news = [
                job for job in ended if job["start"] + job["runtime"] > max(last_tick, now - 60)
            ]
            for job in waiting:
                if job["lead"] is None or (
                    siblings(job, news) and job in siblings(job, waiting)[:revised]
                ):
                    changed, job["lead"] = changed or lead(job) != (job["lead"] or 0), lead(job)
            last_tick = now
        if not changed:
            continue
        held, reserved = (
            [(job["start"], job["start"] + job["requested"], job["procs"]) for job in running],
            0,
        )
        queue = sorted(waiting, key=lambda job: job["submit"] - (job["lead"] or 0))
        while queue:
            job = queue.pop(0)
            starts = [now] + sorted(end for _, end, _ in held) * (reserved < reservations)
            start = next((start for start in starts if fits(job, start, held)), None)
            if start is not None:
                held.append((start, start + job["requested"], job["procs"]))
                reserved += start > now
            if start == now:
                job["start"] = now
                waiting.remove(job)
                running.append(job)
            if shortest and reserved == reservations:
                queue.sort(key=lambda job: (job["requested"], job["index"]))
    return np.array([job["start"] for job in arrivals])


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
