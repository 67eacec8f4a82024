"""Registering a PDF, drafting from it and freezing, at 10 and 500 pages."""

import json
import random
from functools import partial

from tests.benchmarks.measuring import run, timed, watched_row
from tests.benchmarks.serving import served
from tests.benchmarks.table import Row
from tests.documents import pdf
from tests.missions.lab import FORGE, Lab, commit, eventually

RESULT = "Final model: accuracy {}, recall {}, kappa {}"
rng = random.Random(1)
WORDS = ["".join(rng.choices("abcdefghiklmnoprstu", k=rng.randint(3, 9))) for _ in range(5000)]


def _line(numbers):
    cells = (f"{rng.uniform(0, 100):.2f}" for _ in range(numbers))
    return " ".join([*rng.choices(WORDS, k=12 - 2 * numbers), *cells])


def write_paper(path, count):
    """56 lines and 100 numbers a page."""
    pages = [[_line(5 if n < 16 else n % 2) for n in range(56)] for _ in range(count)]
    pages[count // 2].append(RESULT.format("92.41%", "88.17%", "71.35%"))
    path.write_bytes(pdf(*map("\n".join, pages)))
    return "\n".join(pages[0][:16])


def _logs(table):
    training = [f"epoch {n} loss {rng.random():.5f} acc {rng.random():.4f}" for n in range(300_000)]
    varied = (f"{' '.join(rng.choices(WORDS, k=3))} {rng.random() * 100:.4f}" for _ in range(10**6))
    for name, lines, end in (
        ("one line", [], RESULT.format(0.92412, 0.88168, 0.7062)),
        ("10 MB, no two lines alike", varied, RESULT.format(0.92412, 0.88168, 0.7062)),
        ("a 10 MB training log, then 80 results", training, table),
    ):
        yield name, "\n".join(lines)[: 10**7].rpartition("\n")[0] + f"\n{end}\n"


def _guided(forge, typed):
    progress = forge.post_form("/missions/new/", data=typed).headers["location"]
    following = eventually(lambda: forge.pages.get(progress).headers.get("location"), 300)
    assert following.endswith("/claims/"), following
    forge.pages.get(following).raise_for_status()


def rows(options):
    lab = Lab(options.folder)
    lab.run("print('accuracy: 0.8')")  # the broker unpacks the image
    for count in (10, 500):
        size, paper = f"{count}-page PDF", lab.folder / f"{count}.pdf"
        table = write_paper(paper, count)
        yield watched_row(f"{size}: `forge paper add`", FORGE, "paper", "add", paper)
        for number, (kind, log) in enumerate(_logs(table)):
            commit(folder := lab.folder / f"{count}-{number}", {"log": log})
            init = ["init", ".", "--paper", paper, "--image", lab.image.digest, "--", "cat", "log"]
            yield watched_row(f"{size}: `forge init`, printing {kind}", FORGE, *init, cwd=folder)
            if count == 10:
                break
        draft = folder / "forge.yaml"
        yield watched_row(f"{size}: `forge freeze` of that draft", FORGE, "freeze", draft)
        frozen = json.loads(run(FORGE, "freeze", draft))
        write_paper(paper, count)  # one that is not registered yet
        with served(lab.folder) as forge, paper.open("rb") as file:
            upload = partial(forge.prepare, "/v1/papers", files={"file": file})
            yield Row(f"{size}: `POST /v1/papers`", timed(upload))
            freeze = partial(forge.prepare, "/v1/specs/freeze", json={"spec": frozen})
            yield Row(f"{size}: `POST /v1/specs/freeze`", timed(freeze))
            typed = {"repository": f"{count}-0", "command": "cat log", "image": lab.image.digest}
            seconds = timed(partial(_guided, forge, typed | {"paper": f"{count}.pdf"}))
            yield Row(f"{size}: the guided page, from its form to the claims", seconds)
