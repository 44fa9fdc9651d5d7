"""The rack maps, and Storm's configuration files."""
import itertools
import re
import tomllib
from collections.abc import Iterator
from functools import partial
from typing import Any

from samples import BAD_INPUT, Bench, Check, expect, expect_words

Table = dict[str, Any]

# A file, its flags, and the number of hosts in each of its racks.
MAPS: list[tuple[str, list[str], list[int]]] = [
    ("table-ozone/network-config", [], [3, 3]),
    ("table-aliases/topology.data", [], [2, 2, 1]),
    ("table-aliases/topology.data", ["--hosts", "all"], [6, 6, 3]),
    ("three-columns/topology.data", [], [3, 2]),
    ("hdp/rack_topology.data", [], [1, 1, 1]),
    ("cloudera/topology.map", [], [4]),
    ("slurm-tree/topology.conf", [], [8] * 12),
    ("slurm-block/topology.conf", [], [8] * 12),
    ("slurm-overlap/topology.conf", ["--keep-first"], [18, 18, 18, 18, 7]),
    ("cassandra/cassandra-topology.properties", [], [3, 2, 1, 2, 2, 2, 1]),
    ("kubernetes/nodes.json", [], [1, 1]),
    ("netbox/devices.csv", [], [2]),
]
RACK_NAMES = {
    "three-columns/topology.data": ["/dc1/rack1", "/dc1/rack2"],
    "hdp/rack_topology.data": ["01", "02", "03"],
    "cloudera/topology.map": ["/default"],
    "kubernetes/nodes.json": ["us-east-1a", "us-east-2d"],
    "netbox/devices.csv": ["AUBRI01-RK-01"],
}
ANY_MAP = MAPS[0][0]


def imported(bench: Bench, name: str, *flags: str) -> Table:
    path = bench.shared / "samples/rack-maps" / name
    return tomllib.loads(bench.run("import", "racks", path, *flags).stdout)


def groups(cluster: Table) -> list[Table]:
    return list(itertools.chain.from_iterable(rack["nodes"] for rack in cluster["racks"]))


def count_hosts(hosts: str | list[str]) -> int:
    if isinstance(hosts, list):
        return sum(map(count_hosts, hosts))
    ranges = re.search(r"\[(.*)\]", hosts)
    ends = (each.split("-") for each in ranges[1].split(",")) if ranges else [["0"]]
    return sum(int(each[-1]) - int(each[0]) + 1 for each in ends)


def check_map(bench: Bench, name: str, flags: list[str], sizes: list[int]) -> None:
    racks = imported(bench, name, *flags)["racks"]
    found = [sum(count_hosts(group["hosts"]) for group in rack["nodes"]) for rack in racks]
    expect("hosts in each rack", sorted(found), sorted(sizes))
    if name in RACK_NAMES:
        expect("racks", [rack["name"] for rack in racks], RACK_NAMES[name])


def check_overlap(bench: Bench) -> None:
    path = bench.shared / "samples/rack-maps/slurm-overlap/topology.conf"
    expect_words(bench.run("import", "racks", path, status=BAD_INPUT).stderr,
                 "circe-n051", "`s2`", "`s4`")


def check_kubernetes(bench: Bench) -> None:
    found = [(group["cpu"], group["memory_mb"], len(group["taints"]), group.get("state"))
             for group in groups(imported(bench, "kubernetes/nodes.json"))]
    expect("CPU, memory, taints and state", found, [(791, 30398, 1, None)] * 2)


def check_storm_yaml(bench: Bench, name: str, slots: int) -> None:
    path = bench.shared / "samples/storm-conf" / name
    group = groups(imported(bench, ANY_MAP, "--storm-yaml", str(path)))[0]
    expect("capacity", (group["cpu"], group["memory_mb"], group["slots"]), (400, 4096, slots))


def check_pools(bench: Bench) -> None:
    path = bench.shared / "samples/storm-conf/user-resource-pools-example.yaml"
    found = [(owner["name"], owner["guarantee"]["cpu"], owner["guarantee"]["memory_mb"])
             for owner in imported(bench, ANY_MAP, "--pools", str(path))["owners"]]
    expect("guarantees", found,
           [("jerry", 1000, 8192), ("derek", 10000, 32768), ("bobby", 5000, 16384)])


def checks(bench: Bench) -> Iterator[Check]:
    for name, flags, sizes in MAPS:
        yield Check(" ".join([f"rack-maps/{name}", *flags]),
                    partial(check_map, bench, name, flags, sizes))
    yield Check("rack-maps/slurm-overlap is refused", partial(check_overlap, bench))
    yield Check("rack-maps/kubernetes capacities", partial(check_kubernetes, bench))
    for name, slots in [("defaults.yaml", 4), ("storm.yaml", 10)]:
        yield Check(f"storm-conf/{name} capacities", partial(check_storm_yaml, bench, name, slots))
    yield Check("storm-conf/user-resource-pools-example.yaml", partial(check_pools, bench))
