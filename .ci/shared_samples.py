#!/usr/bin/env python3
"""Import each shared sample, and hold the result to its stated reading or error.

usage: shared_samples.py RACKWISE_BINARY SHARED_FOLDER

To add samples, add a module to samples/ with a function `checks(bench: Bench) -> Iterator[Check]`.
"""
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

from samples import Bench, Check, Mismatch


def passes(check: Check) -> bool:
    try:
        check.perform()
    except (Mismatch, subprocess.TimeoutExpired, OSError, ValueError, LookupError) as error:
        print(f"FAIL {check.title}\n       {type(error).__name__}: {error}", flush=True)
        return False
    print(f"ok   {check.title}", flush=True)
    return True


def main(binary: Path, shared: Path) -> None:
    for needed in (binary, shared / "samples"):
        if not needed.exists():
            sys.exit(f"{needed} is missing, so the shared samples cannot be checked")
    results: list[bool] = []
    for path in sorted((Path(__file__).parent / "samples").glob("[!_]*.py")):
        module = importlib.import_module(f"samples.{path.stem}")
        with tempfile.TemporaryDirectory() as scratch:
            results.extend(map(passes, module.checks(Bench(binary, shared, Path(scratch)))))
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
