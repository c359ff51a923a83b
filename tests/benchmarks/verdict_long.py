"""Whether the report's verdict survives a change of 2% in the machine, on stretches of the logs."""

import numpy as np
from measure import main, within

import dcoral
from dcoral.scheduler.fitting import views
from dcoral.site.verdict import judge

LOGS = "CTC KTH SDSC SDSC-SP2 CM5 Ross Intrepid Theta".split()
STRETCHES = 3  # of each log
JOBS = 7000


def steadiness():
    changes = []
    for name in LOGS:
        log = dcoral.load_log(name)
        for first in np.linspace(0, len(log) - JOBS, STRETCHES, dtype=int):
            jobs = log[first : first + JOBS]
            sizes = [round(share * log.attrs["machine_procs"]) for share in (1, 0.98, 1.02)]
            usual, *others = (judge(jobs, views(jobs, None, size)).name for size in sizes)
            print(name, first, usual, *others, flush=True)
            changes += [{usual, other} for other in others]
    n_changed = sum(len(pair) > 1 for pair in changes)
    within(f"verdicts that changed, of {len(changes)}", n_changed, len(changes) // 10, "")
    within("between try and harm", changes.count({"try", "harm"}), 0, "")


if __name__ == "__main__":
    main(steadiness)
