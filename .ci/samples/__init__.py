"""What the modules of samples share."""
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

BAD_INPUT = 2
TIMEOUT_SECONDS = 60


class Mismatch(Exception):
    """The product did not give the stated reading."""


@dataclass(frozen=True)
class Check:
    """One line of the output. `perform` raises Mismatch to fail."""

    title: str
    perform: Callable[[], None]


@dataclass(frozen=True)
class Bench:
    """The binary, the shared folder, and an empty folder to work in."""

    binary: Path
    shared: Path
    scratch: Path

    def run(self, *arguments: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run([self.binary, *arguments], cwd=self.scratch, capture_output=True,
                              encoding="utf-8", timeout=TIMEOUT_SECONDS, check=False)
        if done.returncode != status:
            raise Mismatch(f"exit status {done.returncode}, not {status}: {done.stderr.strip()}")
        return done


def expect(what: str, found: object, stated: object) -> None:
    if found != stated:
        raise Mismatch(f"{what}: found {found!r}, not {stated!r}")


def expect_words(text: str, *words: str) -> None:
    for word in words:
        if word not in text:
            raise Mismatch(f"no {word!r} in: {text.strip()}")
