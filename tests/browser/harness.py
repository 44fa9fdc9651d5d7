"""A real server and a real browser, for the tests and for the dashboard's benchmark."""

import json
import shutil
import subprocess
import urllib.request
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Playwright

# Chromium would otherwise call its makers' servers.
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def launch(playwright: Playwright) -> Browser:
    chromium = shutil.which("chromium")
    if chromium is None:
        raise RuntimeError("`chromium` is not on PATH; .ci/browser installs it")
    return playwright.chromium.launch(executable_path=chromium, args=QUIET)


class Site:
    """A folder to run `rackwise` in, and the server that it may have."""

    def __init__(self, binary: str, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        self.url = ""
        self.process: subprocess.Popen[str] | None = None

    def run(self, *arguments: str, exits: int = 0) -> str:
        done = subprocess.run(
            [self.binary, *arguments], cwd=self.folder, capture_output=True, text=True
        )
        if done.returncode != exits:
            raise RuntimeError(f"{arguments} exited {done.returncode}:\n{done.stderr}")
        return done.stdout

    def ask(self, *arguments: str, exits: int = 0) -> str:
        """Runs a command of the service."""
        return self.run(*arguments, "--server", self.url, exits=exits)

    def serve(self, cluster: str, *flags: str) -> None:
        """Listens where it did before, if it did."""
        address = self.url.removeprefix("http://") or "127.0.0.1:0"
        command = [
            self.binary,
            "serve",
            "--cluster",
            cluster,
            "--data",
            "data",
            "--listen",
            address,
            *flags,
        ]
        with open(self.folder / "server.log", "a") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, stdout=subprocess.PIPE, stderr=log, text=True
            )
        line = self.process.stdout.readline() if self.process.stdout else ""
        if not line.startswith("listening on "):
            raise RuntimeError((self.folder / "server.log").read_text())
        self.url = line.split()[-1]

    def stop(self) -> None:
        if self.process:
            self.process.terminate()
            self.process.communicate()
            self.process = None

    def call(self, path: str, body: dict[str, Any] | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            self.url + path, data, {"content-type": "application/json"}
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)

    def beat(self, node: str, **more: Any) -> None:
        """Says, as the node's agent, that all which is assigned to it runs."""
        held = self.call(f"/v1/agents/{node}/assignments")
        workers = [
            {"port": it["port"], "launch": it["launch"], "state": "running"}
            for it in held["workers"]
        ]
        self.call(
            f"/v1/agents/{node}/heartbeat",
            {"revision": held["revision"], "workers": workers, **more},
        )
