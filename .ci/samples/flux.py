"""The Flux samples."""
import json
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from . import BAD_INPUT, Bench, Check, expect, expect_words

CLUSTER = """
[[racks]]
name = "r1"
nodes = [{ hosts = "n[1-4]", cpu = 400, memory_mb = 4096, slots = 4 }]
"""
REQUEST = {"cpu": 10, "heap_mb": 128, "off_heap_mb": 0}


@dataclass(frozen=True)
class Sample:
    """A file with its options, and either its reading or, without one, the words of its error."""

    command: str
    # Name, spouts, bolts, streams, executors.
    reading: tuple[str, int, int, int, int] | None = None
    says: tuple[str, ...] = ()
    figures: Mapping[str, int] = field(default_factory=dict)


SAMPLES = [
    Sample("storm/simple_wordcount.yaml", ("yaml-topology", 1, 2, 2, 3)),
    Sample("storm/configs/tck.yaml", ("yaml-topology", 1, 2, 2, 3),
           figures={"tasks": 106, "memory_mb": 528, "cpu": 210, "custom": 1}),
    Sample("storm/configs/shell_test.yaml", ("shell-topology", 1, 3, 3, 4)),
    Sample("storm/configs/include_test.yaml --resource-root storm", ("include-topology", 1, 3, 3, 4)),
    Sample("storm/configs/include_test.yaml", says=("`/configs/shell_test.yaml` was not found, and nothing",)),
    Sample("storm/configs/substitution-test.yaml --env --properties storm/configs/test.properties",
           ("substitution-topology", 1, 3, 3, 4)),
    Sample("storm/configs/existing-topology.yaml", says=("topologySource", "cannot be evaluated")),
    Sample("storm/configs/invalid-existing-topology.yaml", says=("both `topologySource` and `spouts`",)),
    Sample("stormcrawler/crawler.flux", ("crawler", 1, 9, 15, 10), says=("`topology.workers`",)),
    Sample("news-crawl/conf/crawler.flux", ("NewsCrawl", 2, 9, 14, 26),
           says=("`/crawler-default.yaml` was not found", "`worker.heap.memory.mb`")),
    Sample("news-crawl/conf/crawler.flux --resource-root stormcrawler", ("NewsCrawl", 2, 9, 14, 26)),
    Sample("metron-enrichment/remote.yaml --properties metron-enrichment/enrichment.properties",
           ("enrichment", 1, 5, 5, 6), figures={"ackers": 0}),
    Sample("metron-enrichment/remote.yaml", says=("unresolved", "${enrichment.cache.size}", "remote.yaml:282")),
    Sample("metron-profiler/remote.yaml --properties metron-profiler/profiler.properties",
           ("profiler", 1, 4, 4, 5), figures={"ackers": 1}),
    Sample("azure-eventhub/reader.yaml --properties azure-eventhub/dev.properties", ("eventhubreader", 1, 2, 2, 5)),
    Sample("azure-eventhub/reader.yaml", says=("`parallelism`", "${eventhub.partitions}")),
    Sample("open-kilda/network-topology.tmpl", says=("template that", "network-topology.tmpl:6")),
]


def check_reading(sample: Sample, toml: str) -> None:
    topology = tomllib.loads(toml)
    spouts, bolts, streams = (topology[key] for key in ("spouts", "bolts", "streams"))
    components = [{"parallelism": 1, **REQUEST, **topology.get("defaults", {}), **own} for own in spouts + bolts]
    executors = sum(each["parallelism"] for each in components)
    expect("reading", (topology["name"], len(spouts), len(bolts), len(streams), executors), sample.reading)
    figures = {
        "ackers": topology.get("ackers"),
        "tasks": sum(each.get("tasks", each["parallelism"]) for each in components),
        "cpu": sum(each["parallelism"] * each["cpu"] for each in components),
        "memory_mb": sum(each["parallelism"] * (each["heap_mb"] + each["off_heap_mb"]) for each in components),
        "custom": sum(stream.get("grouping") == "custom" for stream in streams),
    }
    for name, stated in sample.figures.items():
        expect(name, figures[name], stated)


def placement(bench: Bench, *arguments: str | Path) -> object:
    done = bench.run("schedule", "--cluster", "cluster.toml", "--format", "json", *arguments)
    return json.loads(done.stdout)["topologies"]


def check(bench: Bench, sample: Sample) -> None:
    folder = bench.shared / "samples" / "flux"
    arguments = [word if word.startswith("--") else folder / word for word in sample.command.split()]
    done = bench.run("import", "topology", *arguments, status=0 if sample.reading else BAD_INPUT)
    expect_words(done.stderr, *sample.says)
    if sample.reading:
        check_reading(sample, done.stdout)
        (bench.scratch / "cluster.toml").write_text(CLUSTER, encoding="utf-8")
        (bench.scratch / "imported.toml").write_text(done.stdout, encoding="utf-8")
        expect("placement of the TOML", placement(bench, "imported.toml"), placement(bench, *arguments))


def checks(bench: Bench) -> Iterator[Check]:
    for sample in SAMPLES:
        yield Check(f"flux {sample.command}", partial(check, bench, sample))
