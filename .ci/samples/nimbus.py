"""Each of Nimbus's samples equals the TOML file of the same name, and schedules as it does."""
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import Bench, Check, expect


def checks(bench: Bench) -> Iterator[Check]:
    stored = bench.shared / "samples/storm-dist"
    case = bench.shared / "cases/rules"
    for toml in sorted((case / "topologies").glob("*.toml")):
        code = stored / f"{toml.stem}-stormcode.ser"
        yield Check(f"storm-dist/{code.name}", partial(reads_alike, bench, code, toml))
    yield Check("storm-dist schedules as its TOML", partial(schedules_alike, bench, stored, case))


def reads_alike(bench: Bench, code: Path, toml: Path) -> None:
    # Written out again, the TOML loses its comments and its own spelling.
    bench.run("import", "topology", toml.parent, "--out", "stated")
    stated = (bench.scratch / "stated" / toml.name).read_text(encoding="utf-8")
    expect("the topology", bench.run("import", "topology", code).stdout, stated)


def schedules_alike(bench: Bench, stored: Path, case: Path) -> None:
    def placed(path: Path) -> object:
        done = bench.run("schedule", "--cluster", case / "cluster.toml", path, "--format", "json")
        return json.loads(done.stdout)["topologies"]

    expect("the placement", placed(stored), placed(case / "topologies"))
