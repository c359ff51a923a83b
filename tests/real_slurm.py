"""A one-node Slurm with accounting.

It has namespaces of its own, so it sees only loopback, and dies with its parent.
"""

import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from dcoral.common.files import write_text

CLIENTS = "sacct sacctmgr sbatch scancel scontrol sinfo sprio squeue".split()
SERVERS = "slurmctld slurmd slurmdbd munged mungekey mariadbd mariadb mariadb-install-db".split()
# Accounts that every Debian has.
USERS = "nobody daemon bin sys games man lp mail news uucp".split()
SETTINGS = {
    "PriorityType": "priority/multifactor",
    "PriorityWeightAge": 604800,  # a point a second
    "PriorityMaxAge": "7-0",
    "PriorityCalcPeriod": 1,
    "SchedulerParameters": "bf_interval=2,sched_interval=2,batch_sched_delay=0",
}

SLURM_CONF = """
ClusterName=demo
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MessageTimeout=30
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass={folder}/munge.socket
AccountingStorageEnforce=associations
MaxJobCount=50000
{settings}
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 CPUs={cpus} RealMemory=16000
PartitionName=main Nodes=n1 Default=YES MaxTime=UNLIMITED
PartitionName=other Nodes=n1 MaxTime=UNLIMITED
"""
SLURMDBD_CONF = """
DbdHost=localhost
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
PidFile={folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=slurm
"""
LUA = """
function slurm_job_submit(request, partitions, uid) return slurm.SUCCESS end
function slurm_job_modify(request, job, partitions, uid)
    {on_modify}
    return slurm.SUCCESS
end
"""
# The first process of the namespace. It ends when its input closes, and the kernel ends the others.
START = """
set -e
retry() { for _ in $(seq 600); do "$@" && return; sleep 0.2; done; false; }
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo
mungekey -c -k munge.key
munged -F -f --key-file=$PWD/munge.key --socket=$PWD/munge.socket --pid-file=$PWD/munge.pid \
    --seed-file=$PWD/munge.seed &
database="--no-defaults --user=mysql --datadir=$PWD/db"
database="$database --innodb-flush-log-at-trx-commit=0 --innodb-log-file-size=16M"
install -d -o mysql db
mariadb-install-db $database --skip-test-db
mariadbd $database --bind-address=127.0.0.1 --socket=$PWD/db/socket --pid-file=$PWD/db/pid &
rights='create user slurm@localhost; grant all on slurm_acct_db.* to slurm@localhost'
retry mariadb --no-defaults --socket=db/socket --execute="$rights"
slurmdbd -D &
retry sacctmgr -i add cluster demo
sacctmgr -i add account lab
sacctmgr -i add user $1 account=lab
mkdir state spool
slurmctld -D &
slurmd -D -N n1 &
retry sh -c 'sinfo -h -o %t | grep -qx idle'
touch ready
read -r _
"""


def obstacle():
    """Why no Slurm can be started here, if none can."""
    programs = [*CLIENTS, *SERVERS, "ip", "unshare", "nsenter"]
    if absent := [name for name in programs if not shutil.which(name)]:
        return f"no real Slurm: {', '.join(absent)} not installed (.ci/run names the packages)"
    trial = "unshare --net --pid --fork --mount-proc true".split()
    if os.geteuid() or subprocess.run(trial).returncode:
        return "no real Slurm: it needs root, and the right to make namespaces"


def version():
    """The installed release, such as (22, 5)."""
    printed = subprocess.run(["slurmctld", "-V"], capture_output=True, text=True).stdout
    return tuple(map(int, re.search(r"(\d+)\.(\d+)", printed).groups()))


def wait_for(condition, what, seconds=150):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return result


class Slurm:
    """With `path` first on PATH, Slurm's commands reach this cluster.

    They run as the user in $SLURM_TEST_USER, or else as root.
    """

    def __init__(self, cpus=32, **settings):
        self.cpus = cpus
        self.settings = SETTINGS | settings

    def __enter__(self):
        self.folder = folder = Path(tempfile.mkdtemp(prefix="slurm-"))
        folder.chmod(0o755)
        self._write_settings()
        (folder / "slurmdbd.conf").write_text(SLURMDBD_CONF.format(folder=folder))
        (folder / "slurmdbd.conf").chmod(0o600)
        if version() >= (24, 5):
            (folder / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        namespaces = "unshare --net --uts --pid --fork --mount-proc --kill-child".split()
        with open(folder / "log", "w") as log:
            self.process = subprocess.Popen(
                [*namespaces, "sh", "-c", START, "start", ",".join(USERS)],
                cwd=folder,
                env={"PATH": os.environ["PATH"], "SLURM_CONF": str(folder / "slurm.conf")},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )
        try:
            wait_for(
                lambda: (folder / "ready").exists() or self.process.poll() is not None,
                "Slurm to start",
            )
            assert self.process.poll() is None, (folder / "log").read_text()[-3000:]
        except BaseException:
            self.process.kill()
            self.__exit__()
            raise
        self.path = folder / "bin"
        self.path.mkdir()
        for name in filter(shutil.which, [*CLIENTS, "scrontab"]):
            (self.path / name).write_text(
                f"#!/bin/sh\nexport SLURM_CONF={folder}/slurm.conf\n"
                "user=${SLURM_TEST_USER:-root}\n"
                f"exec nsenter --target {self.process.pid} --net --uts --wd={folder} "
                'setpriv --reuid "$user" --regid "$(id -g "$user")" --clear-groups '
                f'{shutil.which(name)} "$@"\n'
            )
            (self.path / name).chmod(0o755)
        return self

    def __exit__(self, *_):
        self.process.communicate()
        shutil.rmtree(self.folder)

    def _write_settings(self, **changes):
        settings = "\n".join(f"{name}={value}" for name, value in (self.settings | changes).items())
        text = SLURM_CONF.format(folder=self.folder, cpus=self.cpus, settings=settings)
        # In one step: slurmd may still be reading the last one, and dies if it finds half a file.
        write_text(self.folder / "slurm.conf", text)

    @contextmanager
    def configured(self, **changes):
        """While in this block, these settings replace or join the first ones."""
        self._write_settings(**changes)
        self.run("scontrol", "reconfigure")
        try:
            yield
        finally:
            self._write_settings()
            self.run("scontrol", "reconfigure")

    @contextmanager
    def lua(self, on_modify):
        """While in this block, a job submit plugin runs this Lua on every update."""
        (self.folder / "job_submit.lua").write_text(LUA.format(on_modify=on_modify))
        with self.configured(JobSubmitPlugins="lua"):
            yield

    @contextmanager
    def hung(self, daemon):
        """While in this block, slurmctld or slurmdbd answers no one."""
        pid = (self.folder / f"{daemon}.pid").read_text().strip()
        inside = "nsenter", f"--pid=/proc/{self.process.pid}/ns/pid_for_children", "sh", "-c"
        self.run(*inside, f"kill -STOP {pid}")
        try:
            yield
        finally:
            self.run(*inside, f"kill -CONT {pid}")

    def environment(self, user="root"):
        return os.environ | {"PATH": f"{self.path}:{os.environ['PATH']}", "SLURM_TEST_USER": user}

    def run(self, *command, user="root"):
        done = subprocess.run(
            list(map(str, command)), env=self.environment(user), capture_output=True, text=True
        )
        assert done.returncode == 0, (command, done.stderr)
        return done.stdout

    def submit(self, *options, user="nobody", sleep=0):
        sbatch = "sbatch --parsable --output=/dev/null --chdir=/".split()
        return self.run(*sbatch, *options, f"--wrap=exec sleep {sleep}", user=user).strip()
