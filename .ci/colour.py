#!/usr/bin/env python3
"""On a terminal, hold each kind of output to NO_COLOR.

usage: colour.py RACKWISE_BINARY
"""
import contextlib
import os
import pty
import re
import subprocess
import sys
import termios
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STYLE = re.compile(rb"\x1b\[[0-9;]*m")
SCHEDULE = "schedule --cluster racks/example.toml topologies/word-count.toml"

# A name, the arguments, some text that shows the output appeared, and whether it has colour at all.
CASES: list[tuple[str, str, bytes, bool]] = [
    ("help", "--help", b"Examples:", True),
    ("help of a command", "token add --help", b"Examples:", True),
    ("bad usage", "schedule --wrong", b"--wrong", True),
    ("diagnostics", "validate absent.toml", b"cannot read", True),
    ("logs", f"{SCHEDULE} -v", b"DEBUG", True),
    ("progress", f"{SCHEDULE} --effort thorough", b"Searching", False),
]


def on_terminal(binary: Path, arguments: str, no_color: str) -> bytes:
    """All that a command writes to a terminal."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    environment = {"TERM": "xterm-256color", "NO_COLOR": no_color}
    command = [binary, *arguments.split()]
    shown = b""
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=theirs, stderr=theirs):
        os.close(theirs)
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 1 << 16):
                shown += chunk
    os.close(ours)
    return shown


def main() -> int:
    binary = Path(sys.argv[1]).resolve()
    failures = 0
    for name, arguments, sign, is_coloured in CASES:
        for no_color in ("", "1"):
            shown = on_terminal(binary, arguments, no_color)
            passes = sign in shown and bool(STYLE.search(shown)) == (is_coloured and not no_color)
            print("ok" if passes else "FAIL", f"{name} with NO_COLOR={no_color!r}")
            failures += not passes
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
