"""Run one rank of PyTorch-BigGraph, and end it with all its processes once the run is over.

PBG's ranks would wait a year for a peer that failed, and outlive a job that was killed.
"""

import os
import runpy
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import psutil

_CALLED_OFF = 75
# PBG picks a parameter's server by Python's hash of its name, so the ranks must agree on that hash.
# They also send each other pickles, which PyTorch no longer loads unasked.
_DISTRIBUTED = {"PYTHONHASHSEED": "0", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
_LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}


def run_rank(config: Path, rank: int, ranks: int, one_host: bool) -> tuple[bool, str]:
    """Whether the rank was free of faults of its own, and its log. Deleting `config` stops every rank."""
    settings = (_DISTRIBUTED | (_LOOPBACK if one_host else {})) if ranks > 1 else {}
    command = [sys.executable, "-m", __name__, str(config), "--rank", str(rank)]
    # Not a pipe, which the servers of a killed rank would hold open.
    with TemporaryFile("w+", errors="replace") as log:
        code = subprocess.call(command, stdout=log, stderr=log, env=os.environ | settings)
        if code:
            config.unlink(missing_ok=True)
        log.seek(0)
        return code in (0, _CALLED_OFF), log.read()


def _watch(config: Path, parent: int) -> None:
    while config.exists() and os.getppid() == parent:
        time.sleep(0.5)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(_CALLED_OFF)


if __name__ == "__main__":
    threading.Thread(target=_watch, args=(Path(sys.argv[1]), os.getppid()), daemon=True).start()
    runpy.run_module("torchbiggraph.train", run_name="__main__", alter_sys=True)
