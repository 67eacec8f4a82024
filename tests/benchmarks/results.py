"""Many claims, many repeats and a large result, from the run to the comparison."""

from functools import partial

from missions.models import Mission
from tests.benchmarks.measuring import timed, watched_row
from tests.benchmarks.serving import EMPTY, served
from tests.benchmarks.table import Row
from tests.missions.lab import FORGE, IN_JSON, Lab

PRINTS = "for n in range(200): print(f'score {n}:', (n + 1) / 8)"
LARGE = """
with open('result.json', 'w') as file:
    file.write('{"predictions": [')
    rows = ''.join('{"id": %d, "label": "cat", "p": [0.%d, 0.25]}, ' % (n, n) for n in range(1000))
    for _ in range(99_000_000 // len(rows)): file.write(rows)
    file.write('null], "accuracy": %s}' % (4 / 5))
"""


def _specs(lab):
    claims = [
        {
            "name": f"score-{n}",
            "read": {"stream": "stdout", "pattern": rf"score {n}: (\S+)"},
            "expected_value": str((n + 1) / 8),
        }
        for n in range(200)
    ]
    yield "1 claim", lab.frozen(execution={"run_argv": EMPTY})
    yield "200 claims × 50 repeats", lab.frozen(PRINTS, claims=claims, repeats={"count": 50})
    yield "100 MB of JSON", lab.frozen(LARGE, read=IN_JSON)


def rows(options):
    lab = Lab(options.folder)
    lab.run(execution={"run_argv": EMPTY})  # the broker unpacks the image
    for size, spec in _specs(lab):
        bundle, export = lab.folder / "bundle.zip", lab.folder / "export.zip"
        yield watched_row(f"{size}: `forge run`", FORGE, "run", lab.write(spec), "--bundle", bundle)
        first = Mission.objects.latest("created_at").pk
        for command in (
            ("verify", bundle),
            ("export", first, export),
            ("replay", export),
            ("compare", first, bundle),
        ):
            yield watched_row(f"{size}: `forge {command[0]}`", FORGE, *command)
        with served(lab.folder) as forge, bundle.open("rb") as file:
            yield Row(f"{size}: API call to verdict", timed(partial(forge.verify, spec)))
            second = Mission.objects.latest("created_at").pk
            yield forge.get(f"{size}: `GET /v1/missions/ID`", f"/v1/missions/{first}")
            yield forge.get(f"{size}: the mission's page", f"/missions/{first}/")
            yield forge.get(f"{size}: comparing", f"/missions/{first}/compare/{second}/", 2)
            yield forge.get(f"{size}: the page's export", f"/missions/{first}/export", 1)
            drop = partial(forge.post_form, "/missions/verify/", files={"bundle": file})
            yield Row(f"{size}: the page that verifies", timed(drop))
