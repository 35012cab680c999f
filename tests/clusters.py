"""A Ray cluster of one-core nodes on loopback, which reports to nobody."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

_HOST = "127.0.0.2"  # Ray would swap 127.0.0.1 for the machine's public address
_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}


@contextmanager
def cluster_of(nodes):
    with socket.socket() as probe:
        probe.bind((_HOST, 0))
        port = probe.getsockname()[1]
    address, started = f"{_HOST}:{port}", []
    each = (
        "--block",
        "--num-cpus=1",
        "--object-store-memory=200000000",
        f"--node-ip-address={_HOST}",
        "--disable-usage-stats",
    )
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        patch.dict(os.environ, _SETTINGS),
    ):
        # Without this file, the head asks the clouds' metadata servers where it is.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        head = "--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={folder}"
        try:
            for number in range(nodes):
                ports = (
                    f"--min-worker-port={21000 + 500 * number}",
                    f"--max-worker-port={21499 + 500 * number}",
                )
                role = [f"--address={address}"] if number else head
                command = [Path(sys.executable).with_name("ray"), "start", *each, *role, *ports]
                with (log := Path(folder, f"{number}.log")).open("w") as out:
                    environment = os.environ | {"HOME": folder, "PYTHONUNBUFFERED": "1"}
                    started.append(
                        psutil.Popen(command, stdout=out, stderr=subprocess.STDOUT, env=environment)
                    )
                while "Ray runtime started" not in log.read_text():
                    assert started[-1].poll() is None, log.read_text()
                    time.sleep(0.1)
            yield address
        finally:
            for node in started:
                for process in (
                    [node, *node.children(recursive=True)] if node.poll() is None else []
                ):
                    with suppress(psutil.Error):
                        process.kill()
                node.communicate()
