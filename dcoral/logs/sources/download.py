"""The public logs: where they come from, and fetching them once, with checksums."""

import hashlib
import os
import sys
import warnings
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from dcoral.common.files import IN_CHECKOUT, PROJECT
from dcoral.logs.context import LogError

ARCHIVE = "https://www.cs.huji.ac.il/labs/parallel/workload"
GITHUB = "https://raw.githubusercontent.com"
MIRROR = (
    f"{GITHUB}/pooya-poi/cloudcomputing-workload-dataset/e12270907e34c3a0486be1110c4376a69ff10cca"
)
LEUVEN = f"{GITHUB}/gjbex/vsc-tools-lib/c40b0e7a02ea422f989e89d83e965b5582039e5d/tests/test/data"
INTREPID = f"{GITHUB}/huyen-nguyen/HPC-job-clustering/4b1ac14e2fc8a8754f1b2a9e8dd914036da25442"
GRAHAM = (
    f"{GITHUB}/mila-iqia/slurm-queue-time-pred/0885c6a9ce9657ec08564bbee79e7f8b33b87e61"
    "/data/data_on_submit_days/graham"
)
THETA = (
    f"{GITHUB}/dadyownes15/rl-hpc-scheduler/ee919fac47699aae67b45c817d6f60247aefaf9b/data/jobsets"
)
MASON = (
    f"{GITHUB}/vanavreddy/HPC-Job-Data/9dc9866283d9ae3b838d55119af26d8241978ee0"
    "/IU/Mason-Oct-Dec-AcctFiles"
)
RETRIES = 4  # pooch pauses for 1 s, then 2 s, and so on
CHECKSUMS = dict(
    line.split() for line in Path(__file__).with_name("checksums.txt").read_text().splitlines()
)


class PublicLog(NamedTuple):
    path: str  # a file or folder, inside the download folder
    site: str  # logs of one site share users, so none may train a network that is scored on another
    sources: list[str]  # addresses of folders that hold its files, tried in turn


def _in_archive(folder: str) -> list[str]:
    return [f"{ARCHIVE}/{folder}", MIRROR]


PUBLIC_LOGS = {
    "CTC": PublicLog("CTC-SP2-1996-3.1-cln.swf.gz", "CTC", _in_archive("l_ctc_sp2")),
    "KTH": PublicLog("KTH-SP2-1996-2.1-cln.swf.gz", "KTH", _in_archive("l_kth_sp2")),
    "SDSC": PublicLog("SDSC-BLUE-2000-4.2-cln.swf.gz", "SDSC", _in_archive("l_sdsc_blue")),
    "SDSC-SP2": PublicLog("SDSC-SP2-1998-4.2-cln.swf.gz", "SDSC", _in_archive("l_sdsc_sp2")),
    "Curie": PublicLog("CEA-Curie-2011-2.1-cln.swf.gz", "Curie", _in_archive("l_cea_curie")),
    "CM5": PublicLog("LANL-CM5-1994-4.1-cln.swf.gz", "CM5", _in_archive("l_lanl_cm5")),
    "Ross": PublicLog("Sandia-Ross-2001-1.1-cln.swf.gz", "Ross", _in_archive("l_sandia_ross")),
    "LPC": PublicLog("LPC-EGEE-2004-1.2-cln.swf.gz", "LPC", _in_archive("l_lpc")),
    "Leuven": PublicLog("kuleuven-201606", "Leuven", [LEUVEN]),
    "Intrepid": PublicLog("ANL-Intrepid-2009-1.swf.gz", "Intrepid", [INTREPID]),
    "Graham": PublicLog("graham-202105", "Graham", [GRAHAM]),
    "Theta": PublicLog("theta-2023", "Theta", [THETA]),
    "Mason": PublicLog("mason-2017", "Mason", [MASON]),
}


class Unavailable(LogError):
    """A public log is not in the download folder and cannot be fetched."""


def download_folder() -> Path:
    if chosen := os.environ.get("DCORAL_DATA"):
        return Path(chosen).expanduser()
    return PROJECT / "data" / "raw" if IN_CHECKOUT else _pooch().os_cache("dcoral")


def path_of(name: str) -> Path:
    return download_folder() / PUBLIC_LOGS[name].path


def fetch(name: str) -> Path:
    """The path of a public log, downloaded first if need be."""
    log = PUBLIC_LOGS[name]
    for file, checksum in CHECKSUMS.items():
        if file.split("/")[0] == log.path:
            _fetch_file(download_folder() / file, checksum, log.sources)
    return path_of(name)


def can_fetch(name: str) -> bool:
    """Fetch a public log, or say why not and where to put it."""
    try:
        fetch(name)
    except Unavailable as error:
        print(
            f"{error}\nWithout {name}, synthetic sites stand in, under their own names.",
            file=sys.stderr,
        )
        return False
    return True


def _fetch_file(path: Path, checksum: str, sources: list[str]) -> None:
    address = f"{sources[0]}/{path.name}"
    if path.exists():
        # Never overwrite what someone put there.
        if hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
            raise LogError(
                f"{path}: its SHA-256 should be {checksum}; remove it, or get it from {address}"
            )
        return
    missing = f"{path.name} is missing. Put it in {path.parent}; it is at {address}"
    if os.environ.get("DCORAL_OFFLINE", "") not in ("", "0"):
        raise Unavailable(f"{missing}\n  DCORAL_OFFLINE forbids downloads")
    for source in sources:
        mirror = _pooch().Pooch(
            path.parent, f"{source}/", {path.name: checksum}, retry_if_failed=RETRIES
        )
        try:
            mirror.fetch(path.name, downloader=_download)
            return
        except OSError as error:
            missing += f"\n  {source}: {error}"
        except ValueError:
            missing += f"\n  {source}: the download had the wrong checksum"
    raise Unavailable(missing)


def _download(address: str, scratch: str, _: object) -> None:
    """One attempt. Pooch tries again after an error of `requests`, but not after a plain one."""
    os.remove(scratch)  # only its owner could read it; a new file follows the umask
    try:
        _pooch().HTTPDownloader(progressbar=True, timeout=(3, 10))(address, scratch, None)
    except OSError as error:
        # A pause mends neither a machine with no network nor a file that is not offered.
        if unreachable := getattr(error.__context__, "reason", None):
            raise OSError(f"no connection ({unreachable})") from None
        if str(error).startswith(("403", "404")):
            raise OSError(error) from None
        raise


def _pooch() -> ModuleType:
    """Imported late and quietly: it is slow to load, and in a notebook it asks for widgets."""
    with warnings.catch_warnings(action="ignore"):
        import pooch

    return pooch
