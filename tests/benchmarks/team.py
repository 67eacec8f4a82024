"""What a mission, a Studio run and an idle host cost one PostgreSQL and one Redis.

Two hosts with workers, a web host and an S3 server run on this machine. The servers' CPU time,
less what they use when idle, is divided by the work done. PostgreSQL syncs its commits.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import psycopg
import redis

from tests.benchmarks.measuring import side_by_side
from tests.benchmarks.table import Row
from tests.studio.world import World
from tests.team.cluster import Cluster, Host
from tests.team.test_faults import answer, ask

MISSIONS, RUNS, IDLE_SECONDS = 100, 30, 20


def gauges(cluster):
    def cpu(service):
        top = psutil.Process(service.process.pid)
        return sum(top.cpu_times()[:4]) + sum(sum(p.cpu_times()[:2]) for p in top.children())

    with psycopg.connect(cluster.postgres.url("forge")) as database:
        size, connections = database.execute(
            "SELECT pg_database_size('forge'), count(*) - 1 FROM pg_stat_activity"
            " WHERE datname = 'forge'"
        ).fetchone()
    with redis.Redis.from_url(cluster.redis.url) as client:
        info = client.info()
    return {
        "clock": time.monotonic(),
        "postgres": cpu(cluster.postgres),
        "redis": cpu(cluster.redis),
        "commands": info["total_commands_processed"],
        "bytes": size,
        "connections": connections,
        "redis_mb": info["used_memory_peak"] / 1e6,
    }


def spent(cluster, work):
    before = gauges(cluster)
    work()
    after = gauges(cluster)
    return after | {name: after[name] - before[name] for name in list(after)[:5]}


def rows(options):
    with (
        World(SimpleNamespace(STUDIO_KEYS_AND_URLS={})) as world,
        Cluster(options.folder, team=True, durable=True, **world.environment()) as cluster,
        ThreadPoolExecutor(8) as clients,
    ):
        for worker in [Host(cluster, name).start_broker().start_worker() for name in "ab"]:
            worker.ready()

        def mission(_=None):
            assert cluster.settled(cluster.submit())["verdict"] == "VERIFIED"

        def run(_=None):
            assert answer(cluster, ask(cluster)[0])["status"] == "SUCCEEDED"

        [mission() or run() for _ in range(4)]
        idle = spent(cluster, lambda: time.sleep(IDLE_SECONDS))
        for server, name in (("postgres", "PostgreSQL"), ("redis", "Redis")):
            share = idle[server] / idle["clock"] * 100
            yield Row(f"Two idle hosts: {name}'s CPU", share, unit="% of a core")
        yield Row("Two idle hosts and a web host: connections", idle["connections"], unit="")
        yield Row("One empty mission, API call to verdict", *side_by_side(mission, rounds=10))
        for name, work, count in (("mission", mission, MISSIONS), ("`verified` run", run, RUNS)):
            used = spent(cluster, lambda work=work, n=count: list(clients.map(work, range(n))))
            each = {
                key: (used[key] - idle[key] * used["clock"] / idle["clock"]) / count for key in used
            }
            note = (
                f"{used['bytes'] / count / 1e3:.0f} kB of rows, {used['connections']} connections"
            )
            yield Row(f"A {name}: PostgreSQL's CPU", each["postgres"] * 1e3, unit="ms", note=note)
            note = f"{each['commands']:.0f} commands, {used['redis_mb']:.1f} MB at most"
            yield Row(f"A {name}: Redis's CPU", each["redis"] * 1e3, unit="ms", note=note)
            yield Row(
                f"{count} of them, all on this machine", count / used["clock"], unit="a second"
            )
