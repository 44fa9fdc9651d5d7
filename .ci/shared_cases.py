#!/usr/bin/env python3
"""Put the shared cases through their independent judge, and hold the results to the targets.

usage: shared_cases.py RACKWISE_BINARY SHARED_FOLDER

To add a check, add a row to CHECKS. Times are printed and never gated: shared cores are noisy.
"""
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CASES = ("prod-a", "prod-a-tight", "prod-c", "prod-c-tight", "rules")
EFFORTS = ("fast", "normal", "thorough")
OTHER_STRATEGIES = (
    "--strategy resource-aware",
    "--strategy resource-aware --executor-order proximity",
    "--strategy resource-aware --rack-order average",
    "--strategy round-robin",
)

# The most that each of the judge's figures may be, against storm.json.
FEW_WORKERS = {"workers_ratio": 1.2}
TARGETS: dict[tuple[str, str], dict[str, float]] = {
    ("prod-a", "fast"): {"cost_ratio": 0.97},
    ("prod-a", "normal"): {"cost_ratio": 0.80, "traffic_cost_ratio": 0.76, "worst_excess": 0.1, **FEW_WORKERS},
    ("prod-a", "thorough"): {"cost_ratio": 0.77, "traffic_cost_ratio": 0.71, **FEW_WORKERS},
    ("prod-a-tight", "normal"): {"cost_ratio": 0.84, "traffic_cost_ratio": 0.82, "cost": 0.84, **FEW_WORKERS},
    ("prod-c", "normal"): {"cost_ratio": 0.86, "traffic_cost_ratio": 0.97, **FEW_WORKERS},
    ("prod-c-tight", "normal"): {"cost_ratio": 0.82, "traffic_cost_ratio": 0.90, "cost": 0.255, **FEW_WORKERS},
}

# The figures that `rackwise score` and the judge share, and the decimals to which the judge rounds each.
SUMMARY_DECIMALS = {"placed": 0, "executors": 0, "workers": 0,
                    "cost": 4, "cross_worker": 4, "cross_node": 4, "cross_rack": 4}
AGAINST_DECIMALS = {"cost_ratio": 3, "traffic_cost_ratio": 3, "workers_ratio": 3, "worst_excess": 3}

NOT_ALL_PLACED = 3
TIMEOUT_SECONDS = 240


@dataclass(frozen=True)
class Check:
    """A command whose placement must be valid, and must get the judge's figures from `rackwise score`."""

    case: str
    command: str
    places_all: bool = False
    at_most: Mapping[str, float] = field(default_factory=dict)


CHECKS = [
    *(Check(case, f"schedule --effort {effort}", places_all=True, at_most=TARGETS.get((case, effort), {}))
      for case in CASES for effort in EFFORTS),
    *(Check(case, f"schedule {flags}") for case in CASES for flags in OTHER_STRATEGIES),
]


class CommandFailed(Exception):
    """A command gave no result to check."""


def run(command: list[str | Path], statuses: tuple[int, ...]) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False)
    if done.returncode not in statuses:
        raise CommandFailed(f"{' '.join(map(str, command))} exited {done.returncode}: {done.stderr.strip()}")
    return done


def missed_targets(check: Check, verdict: Json, status: int) -> Iterator[str]:
    all_placed = verdict["placed"] == verdict["of"]
    if check.places_all and not all_placed:
        yield "a topology is left out"
    if all_placed != (status == 0):
        yield f"the exit status is {status}"
    for name, most in check.at_most.items():
        if verdict[name] is None or verdict[name] > most:
            yield f"{name} is {verdict[name]}, above {most}"


def disagreements(score: Json, verdict: Json) -> Iterator[str]:
    if not score["valid"]:
        yield "score calls the placement invalid"
    for part, figures in (("summary", SUMMARY_DECIMALS), ("against", AGAINST_DECIMALS)):
        for name, decimals in figures.items():
            ours, theirs = score[part][name], verdict[name]
            if ours != theirs and (None in (ours, theirs) or abs(ours - theirs) > 0.501 * 10**-decimals):
                yield f"score gives {name} {ours}, and the judge {theirs}"


def perform(check: Check, binary: Path, shared: Path, placement: Path) -> tuple[str, list[str]]:
    """Return the figures to show, and what is wrong."""
    case = shared / "cases" / check.case
    inputs: list[str | Path] = ["--cluster", case / "cluster.toml", case / "topologies", "--format", "json"]
    against: list[str | Path] = ["--against", case / "storm.json"]
    start = time.perf_counter()
    made = run([binary, *check.command.split(), *inputs], (0, NOT_ALL_PLACED))
    process_ms = (time.perf_counter() - start) * 1000
    placement.write_text(made.stdout)

    verdict = json.loads(run([sys.executable, shared / "judge", case, placement, *against], (0, 1)).stdout)
    if not verdict["valid"]:
        return "invalid", verdict["faults"]
    scored = run([binary, "score", *inputs, "--placement", placement, *against], (0, 1, NOT_ALL_PLACED))
    figures = [f"placed {verdict['placed']}/{verdict['of']}",
               *(f"{name} {verdict[name]}" for name in ("cost", *AGAINST_DECIMALS)),
               f"schedule_ms {json.loads(made.stdout)['stats']['schedule_ms']:.1f}",
               f"process_ms {process_ms:.0f}"]
    faults = [*missed_targets(check, verdict, made.returncode), *disagreements(json.loads(scored.stdout), verdict)]
    return ", ".join(figures), faults


def passes(check: Check, binary: Path, shared: Path, placement: Path) -> bool:
    try:
        figures, faults = perform(check, binary, shared, placement)
    except (CommandFailed, subprocess.TimeoutExpired, json.JSONDecodeError) as error:
        figures, faults = "no result", [str(error)]
    print(f"{'FAIL' if faults else 'ok':4} {check.case}: {check.command}", figures, *faults, sep="\n       ", flush=True)
    return not faults


def main(binary: Path, shared: Path) -> None:
    for needed in (binary, shared / "judge", *(shared / "cases" / case for case in CASES)):
        if not needed.exists():
            sys.exit(f"{needed} is missing, so the shared cases cannot be checked")
    with tempfile.TemporaryDirectory() as scratch:
        results = [passes(check, binary, shared, Path(scratch) / "placement.json") for check in CHECKS]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
