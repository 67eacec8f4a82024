"""Times `forge init` on a 500-page paper and a 10 MB log: python tests/benchmarks/drafting.py"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FORGE = str(Path(sys.executable).with_name("forge"))
GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
RESULT = "Final model: accuracy {}, recall {}, kappa {}"


def word(rng):
    return "".join(rng.choices("abcdefghiklmnoprstu", k=rng.randint(3, 9)))


def paper(rng, vocabulary):
    def line(numbers):
        cells = (f"{rng.uniform(0, 100):.2f}" for _ in range(numbers))
        return " ".join([*rng.choices(vocabulary, k=12 - 2 * numbers), *cells])

    pages = ["\n".join(line(5 if n < 16 else n % 2) for n in range(56)) for _ in range(500)]
    pages[250] += "\n" + RESULT.format("92.41%", "88.17%", "71.35%")
    return "\f".join(pages)


def logs(rng, vocabulary, table):
    training = [f"epoch {n} loss {rng.random():.5f} acc {rng.random():.4f}" for n in range(10**6)]
    varied = (
        f"{' '.join(rng.choices(vocabulary, k=3))} {rng.uniform(0, 100):.4f}" for _ in range(10**6)
    )
    result = RESULT.format(0.92412, 0.88168, 0.7062)
    for name, lines, end in (
        ("one line", [], result),
        ("training log", training, result),
        ("no two lines alike", varied, result),
        ("training log, then a table", training, table),
    ):
        yield name, "\n".join(lines)[: 10**7].rpartition("\n")[0] + f"\n{end}\n"


def main():
    rng = random.Random(1)
    vocabulary = [word(rng) for _ in range(5000)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = os.environ | {"FORGE_HOME": str(folder / "home")}
        (folder / "paper.txt").write_text(text := paper(rng, vocabulary))
        table = "\n".join(text.split("\n")[:16])
        subprocess.run([FORGE, "image", "build"], env=env, capture_output=True, check=True)
        for number, (kind, log) in enumerate(logs(rng, vocabulary, table)):
            (repository := folder / str(number)).mkdir()
            (repository / "log").write_text(log)
            for step in (["init"], ["add", "log"], ["commit", "-m", "Log"]):
                subprocess.run([*GIT, *step], cwd=repository, capture_output=True, check=True)
            argv = [FORGE, "init", ".", "--paper", "../paper.txt", "--json", "--", "cat", "log"]
            start = time.monotonic()
            done = subprocess.run(argv, env=env, cwd=repository, capture_output=True, check=True)
            claims = [claim["expected_value"] for claim in json.loads(done.stdout)["claims"]]
            seconds, load = time.monotonic() - start, os.getloadavg()[0]
            print(f"{kind}: {seconds:.1f} s at load {load:.1f}; {len(claims)} claims {claims[:5]}")


if __name__ == "__main__":
    main()
