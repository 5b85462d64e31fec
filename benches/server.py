"""A running `beliefd serve`, and a lean client that keeps its connection."""

import json
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from contenders import Run, environment

HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


@dataclass
class Server:
    pid: int
    connection: HTTPConnection

    def send(self, method: str, path: str, body: Any = None) -> Any:
        self.connection.request(method, path, None if body is None else json.dumps(body).encode(), HEADERS)
        response = self.connection.getresponse()
        if response.status >= 300:
            raise AssertionError(f"{method} {path} answered {response.status}: {response.read()!r}")
        return json.load(response)

    def get(self, route: str, **parameters: str) -> Any:
        return self.send("GET", f"/v1/{route}?{urlencode(parameters)}")

    def peak_mb(self) -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024


@contextmanager
def serving(run: Run, store: str, **settings: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [run.beliefd, "serve", "--listen", f"127.0.0.1:{port}"]
    with subprocess.Popen(command, env=environment(run, store) | settings) as process:
        try:
            with closing(HTTPConnection("127.0.0.1", port, timeout=600)) as connection:
                while connection.sock is None and process.poll() is None:
                    try:
                        connection.connect()
                    except ConnectionRefusedError:
                        time.sleep(0.05)
                yield Server(process.pid, connection)
        finally:
            process.terminate()
