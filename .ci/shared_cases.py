#!/usr/bin/env python3
"""Put the shared cases through their independent judge, and hold the results to the targets.

usage: shared_cases.py RACKWISE_BINARY SHARED_FOLDER

To add a check, add a row to CHECKS. Times are printed and never gated: shared cores are noisy.
"""
import json
import re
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
GOALS = ("traffic", "balance", "pack")
OTHER_STRATEGIES = (
    "--strategy resource-aware",
    "--strategy resource-aware --executor-order proximity",
    "--strategy resource-aware --rack-order average",
    "--strategy round-robin",
    "--strategy least-loaded",
    "--strategy weighted",
)

# The most that each of the judge's figures may be, against storm.json.
FEW_WORKERS = {"workers_ratio": 1.2}
ONLY_R12 = {"workers_restarted": 754}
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
    # Start from storm.json. The plan must then count the judge's restarts, and apply.
    from_storm: bool = False
    without_rack: str | None = None
    # A second run, from the result, must move nothing.
    settles: bool = False


CHECKS = [
    *(Check(case, f"schedule --effort {effort}", places_all=True, at_most=TARGETS.get((case, effort), {}))
      for case in CASES for effort in EFFORTS),
    *(Check(case, f"schedule {flags}") for case in CASES for flags in OTHER_STRATEGIES),
    Check("prod-a", "schedule", places_all=True, from_storm=True, at_most={"workers_restarted": 0}),
    Check("prod-a", "schedule", places_all=True, from_storm=True, without_rack="r12", at_most=ONLY_R12),
    Check("prod-a", "rebalance --drain r12", places_all=True, from_storm=True, at_most=ONLY_R12),
    Check("prod-a", "rebalance --max-restarts 380", places_all=True, from_storm=True,
          at_most={"workers_restarted": 380, "cost_ratio": 0.88, "traffic_cost_ratio": 0.88}),
    *(Check("prod-a", f"rebalance --max-restarts {cap}", places_all=True, from_storm=True,
            at_most={"workers_restarted": cap}) for cap in (0, 1, 37)),
    *(Check("prod-a", f"rebalance --goal {goal}", places_all=True, from_storm=True, settles=True) for goal in GOALS),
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


def disagreements(score: Json, verdict: Json, compared: bool) -> Iterator[str]:
    if not score["valid"]:
        yield "score calls the placement invalid"
    for part, figures in (("summary", SUMMARY_DECIMALS), ("against", AGAINST_DECIMALS if compared else {})):
        for name, decimals in figures.items():
            ours, theirs = score[part][name], verdict[name]
            if ours != theirs and (None in (ours, theirs) or abs(ours - theirs) > 0.501 * 10**-decimals):
                yield f"score gives {name} {ours}, and the judge {theirs}"


def without_rack(case: Path, rack: str, scratch: Path) -> Path:
    """Return a copy of a case whose cluster file lacks one rack."""
    copy = Path(tempfile.mkdtemp(dir=scratch))
    tables = re.split(r"(?m)^(?=\[\[racks\]\])", (case / "cluster.toml").read_text())
    kept = [table for table in tables if f'name = "{rack}"' not in table]
    if len(kept) != len(tables) - 1:
        raise CommandFailed(f"{case} has no rack {rack}")
    (copy / "cluster.toml").write_text("".join(kept))
    (copy / "topologies").symlink_to((case / "topologies").resolve())
    return copy


def plan_faults(check: Check, binary: Path, inputs: list[str | Path], storm: Path, placement: Path,
                verdict: Json) -> Iterator[str]:
    made = json.loads(placement.read_text())
    if sum(made["plan"]["restarts"].values()) != verdict["workers_restarted"]:
        yield f"the plan counts {made['plan']['restarts']}, and the judge {verdict['workers_restarted']}"
    applied = run([binary, "apply", *inputs, "--from", storm, "--plan", placement], (0,))
    if json.loads(applied.stdout)["topologies"] != made["topologies"]:
        yield "applying the plan gives another placement"
    if check.settles:
        again = run([binary, *check.command.split(), *inputs, "--from", placement], (0,))
        if json.loads(again.stdout)["plan"]["waves"]:
            yield "a second run moves workers"


def perform(check: Check, binary: Path, shared: Path, placement: Path) -> tuple[str, list[str]]:
    """Return the figures to show, and what is wrong."""
    case = shared / "cases" / check.case
    storm = case / "storm.json"
    if check.without_rack:
        case = without_rack(case, check.without_rack, placement.parent)
    running: list[str | Path] = ["--from", storm] if check.from_storm else []
    inputs: list[str | Path] = ["--cluster", case / "cluster.toml", case / "topologies", "--format", "json"]
    against: list[str | Path] = [] if check.without_rack else ["--against", storm]
    start = time.perf_counter()
    made = run([binary, *check.command.split(), *inputs, *running], (0, NOT_ALL_PLACED))
    process_ms = (time.perf_counter() - start) * 1000
    placement.write_text(made.stdout)

    verdict = json.loads(run([sys.executable, shared / "judge", case, placement, *against, *running], (0, 1)).stdout)
    if not verdict["valid"]:
        return "invalid", verdict["faults"]
    scored = run([binary, "score", *inputs, "--placement", placement, *against], (0, 1, NOT_ALL_PLACED))
    figures = [f"placed {verdict['placed']}/{verdict['of']}",
               *(f"{name} {verdict[name]}" for name in ("cost", *AGAINST_DECIMALS, "workers_restarted")
                 if name in verdict),
               f"schedule_ms {json.loads(made.stdout)['stats']['schedule_ms']:.1f}",
               f"process_ms {process_ms:.0f}"]
    faults = [*missed_targets(check, verdict, made.returncode),
              *disagreements(json.loads(scored.stdout), verdict, compared=bool(against))]
    if check.from_storm:
        faults.extend(plan_faults(check, binary, inputs, storm, placement, verdict))
    return ", ".join(figures), faults


def passes(check: Check, binary: Path, shared: Path, placement: Path) -> bool:
    try:
        figures, faults = perform(check, binary, shared, placement)
    except (CommandFailed, subprocess.TimeoutExpired, json.JSONDecodeError) as error:
        figures, faults = "no result", [str(error)]
    title = "".join([check.case, f" without {check.without_rack}" * bool(check.without_rack),
                     f": {check.command}", " --from storm.json" * check.from_storm])
    print(f"{'FAIL' if faults else 'ok':4} {title}", figures, *faults, sep="\n       ", flush=True)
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
