"""The server behind `Ensemble.show`. Its caller names its process, and sends the model."""

import os
import pickle
import signal
import socket
import sys
import threading
import webbrowser
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs

from ensemble_core.base.process import wait_for_exit
from ensemble_core.cli import launch
from ensemble_core.metrics.scores import METRICS
from ensemble_core.room.hosting import PUBLIC_URL, hosting


def _stop_with_caller() -> None:
    wait_for_exit(int(sys.argv[1]))
    signal.raise_signal(signal.SIGTERM)


def main() -> None:
    ensemble = pickle.load(sys.stdin.buffer)  # From the process that started this one.
    if not (metric := ensemble.evaluation.metric).is_built_in:
        # This server shows one model, so that model's metric can join the table and have a name.
        METRICS[metric.key] = metric
        ensemble = replace(ensemble, recipe=structs.replace(ensemble.recipe, metric=metric.key))
    hosting.shown = ensemble
    os.environ.pop(PUBLIC_URL, None)
    threading.Thread(target=_stop_with_caller, daemon=True).start()
    answer, sys.stdout = sys.stdout, Path(os.devnull).open("w")  # noqa: SIM115

    def announce(address: str) -> None:
        print(f"{address}/blend", file=answer, flush=True)
        if "--browser" in sys.orig_argv:
            webbrowser.open(f"{address}/blend")

    with socket.create_server((launch.LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    launch.serve(launch.LOOPBACK, port, partial(announce, f"http://{launch.LOOPBACK}:{port}"))


if __name__ == "__main__":
    main()
