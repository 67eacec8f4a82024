import json
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from missions.environments.detect import detect


@pytest.fixture
def found(tmp_path):
    def found(files, argv=("python", "run.py"), folder="."):
        root = tmp_path / "repository"
        for name, content in ({"run.py": ""} | files).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        detected = detect(root, list(argv), folder)
        found.notes = "\n".join(detected.notes)
        return detected.environment

    return found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_requirements_file_is_read_as_people_write_it(found, encoding):
    text = """
        # analysis
        --extra-index-url https://example.org/simple
        -r extra/more.txt
        -c bounds.txt
        Pandas == 1.1.0 \\
            --hash=sha256:abc
        numpy=1.19.2=py38h54aff64_0
        libgcc-ng=9.1.0=hdf63c60_0
        scipy 1.5
        sklearn==0.0  # sic
        os
        dataclasses
        torch==1.7.1+cu110
        six @ file:///tmp/build/six
        pywin32==300
        git+https://example.org/tool.git
        python>=3.6
    """
    files = {
        "Requirements.txt": text.replace("\n", "\r\n").encode(encoding),
        "extra/more.txt": "tqdm\n-r ../Requirements.txt",
        "bounds.txt": "tqdm<5\nunused==1",
    }

    environment = found(files)

    assert environment.requirements == [
        *("Pandas==1.1.0", "numpy==1.19.2", "scipy==1.5.*", "scikit-learn"),
        *('dataclasses; python_version < "3.7"', "torch==1.7.1", "six", "tqdm<5"),
    ]
    assert (environment.python, environment.as_of) == (None, "commit")
    for left_out in ("extra-index-url", "libgcc-ng", "out os", "pywin32", "tool.git"):
        assert left_out in found.notes


UV_LOCK = """
requires-python = ">=3.10"
[[package]]
name = "paper"
source = { virtual = "." }
dependencies = [
    { name = "numpy", version = "2.2.0", marker = "python_full_version < '3.11'" },
    { name = "numpy", version = "2.3.0", marker = "python_full_version >= '3.11'" },
    { name = "tqdm", extra = ["slack"] },
]
dev-dependencies.dev = [{ name = "ruff" }]
[[package]]
name = "tqdm"
version = "4.0"
source = { registry = "x" }
dependencies = [{ name = "colorama", marker = "sys_platform == 'win32'" }]
optional-dependencies.slack = [{ name = "slack" }]
""" + "".join(
    f'[[package]]\nname = "{name}"\nversion = "{version}"\nsource = {{ registry = "x" }}\n'
    for name, version in map(
        str.split, ["numpy 2.2.0", "numpy 2.3.0", "colorama 1", "ruff 1", "slack 1"]
    )
)
POETRY_LOCK = """
metadata.python-versions = "~3.8"
package = [
    {name = "tqdm", version = "4.0", dependencies.colorama = {markers = "os_name == 'nt'"}},
    {name = "colorama", version = "1"},
    {name = "pytest", version = "1", category = "dev"},
    {name = "numpy", version = "1.20", python-versions = ">=3.7"},
    {name = "numpy", version = "2.0", python-versions = ">=3.9"},
]
"""
PIPFILE_LOCK = {
    "_meta": {"requires": {"python_version": "3.7"}},
    "default": {"tqdm": {"version": "==4.0"}, "own": {"path": "."}},
    "develop": {"pytest": {"version": "==1"}},
}


@pytest.mark.parametrize(
    ("files", "python", "requirements"),
    [
        (
            {"uv.lock": UV_LOCK, ".python-version": "3.12.1\n"},
            "3.12",
            ["numpy==2.3.0", "tqdm==4.0", "slack==1"],
        ),
        ({"poetry.lock": POETRY_LOCK}, "3.8", ["tqdm==4.0", "numpy==1.20"]),
        ({"Pipfile.lock": json.dumps(PIPFILE_LOCK)}, "3.7", ["tqdm==4.0"]),
    ],
)
def test_a_lock_file_comes_first_and_needs_no_date(found, files, python, requirements):
    environment = found(files | {"requirements.txt": "other"})

    assert (environment.python, environment.requirements) == (python, requirements)
    assert environment.as_of is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[project]\ndependencies = ["numpy>=1.2,<2"]'),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "^3.7"\nnumpy = "^1.2"'),
        ("Pipfile", '[packages]\nnumpy = ">=1.2,<2"'),
        ("setup.cfg", "[options]\ninstall_requires =\n    numpy>=1.2,<2  # why\n"),
        ("setup.py", "NEEDS = ['numpy>=1.2,<2']\nsetup(install_requires=NEEDS)"),
        ("requirements/base.txt", "numpy>=1.2,<2"),
    ],
)
def test_every_way_to_declare_gives_the_same_requirement(found, name, text):
    assert found({name: text}).requirements == ["numpy<2,>=1.2"]
    assert name in found.notes


def test_conda_gives_its_python_its_pip_part_and_plain_names(found):
    text = """
        dependencies:
          - python=3.10
          - conda-forge::pytorch=1.12.1=py3.10_cpu_0
          - pandas>=1
          - cudatoolkit=11.3
          - yaml=0.2.5
          - r-base
          - pip
          - pip: [einops==0.6, -e .]
    """
    environment = found({"environment.yml": text})

    assert environment.python == "3.10"
    assert environment.requirements == ["torch==1.12.1", "pandas>=1", "einops==0.6"]


def test_imports_are_followed_from_the_script_and_no_further(found):
    files = {
        "run.sh": "# python unused.py\ncd study && python main.py --fast",
        "study/main.py": (
            "import os, cv2, helpers\nfrom lib.fit import fit\n"
            "try:\n    import cupy\nexcept ImportError:\n    pass\n"
            "try:\n    import yaml\nexcept ImportError:\n    raise SystemExit('install it')\n"
            "def plot():\n    import seaborn, mystery\n"
        ),
        "study/helpers.py": "import pandas as pd\npd.read_excel('a.xlsx')",
        "lib/__init__.py": "",
        "lib/fit.py": "from . import models",
        "lib/models.py": "from sklearn.linear_model import Ridge\nimport numpy",
        "docs/numpy.py": "import sphinx",
        "unused.py": "import tensorflow",
    }

    assert found(files, ["bash", "run.sh"]).requirements == [
        *("numpy", "opencv-python-headless", "openpyxl", "pandas"),
        *("pyyaml", "scikit-learn", "seaborn"),
    ]
    assert "cupy, mystery" in found.notes


def test_imports_that_the_declared_files_miss_are_added(found):
    files = {
        "requirements.txt": "tensorflow-gpu==2.4\nscikit-image",
        "run.py": "import tensorflow, sklearn, skimage",
    }

    assert found(files).requirements == ["tensorflow-gpu==2.4", "scikit-image", "scikit-learn"]
    assert "scikit-learn: needed by run.py" in found.notes


def test_a_notebook_gives_its_imports_and_the_tools_that_run_it(found):
    sources = [
        ["%matplotlib inline\n", "import scipy"],
        "!pip install -q emcee==3.0",
        "%%R\nimport x",
    ]
    notebook = {"cells": [{"cell_type": "code", "source": source} for source in sources]}

    environment = found({"a/n.ipynb": json.dumps(notebook)}, ["jupyter", "execute", "n.ipynb"], "a")

    assert environment.requirements == ["emcee==3.0", "ipykernel", "nbconvert", "scipy"]


@pytest.mark.parametrize(
    ("code", "python"),
    [
        ("import numpy\nprint numpy.pi", "2.7"),
        ("import numpy, cPickle", "2.7"),
        ("import numpy\ntry:\n    import cPickle\nexcept ImportError:\n    pass", None),
        ("import numpy\nsyntax of ! a later Python", None),
    ],
)
def test_python_2_is_recognised_and_nothing_else_is_taken_for_it(found, code, python):
    environment = found({"run.py": code})

    assert (environment.python, environment.requirements) == (python, ["numpy"])


def test_the_standard_library_alone_needs_nothing(found):
    environment = found({"run.py": "import csv"})

    assert environment.model_dump(exclude_defaults=True) == {}


def test_nothing_is_run_and_nothing_outside_is_read(found, tmp_path):
    root, secret = tmp_path / "repository", tmp_path / "secret.txt"
    secret.write_text("secret-name")
    root.mkdir()
    (root / "link.txt").symlink_to(secret)
    os.mkfifo(root / "pipe.txt")
    files = {
        "requirements.txt": f"-r link.txt\n-r ../secret.txt\n-r {secret}\n-r pipe.txt",
        "setup.py": f"setup(install_requires=open({str(tmp_path / 'ran')!r}, 'w').name)",
    }

    assert found(files).requirements == []
    assert "secret-name" not in found.notes
    assert "does not run setup.py" in found.notes
    assert not (tmp_path / "ran").exists()


NAMES = """
    run.py requirements.txt uv.lock poetry.lock Pipfile.lock Pipfile pyproject.toml setup.cfg
    setup.py environment.yml .python-version
"""
PIECES = [
    *("import a", "from .", "[project]", "[packages]", "dependencies", "python", "package"),
    *("-r", "numpy", "3.1", "1", "=", "==", ": ", "- ", "[", "]", "{", "}", '"', "\n", " ", "\0"),
]


@settings(max_examples=300)
@given(st.sampled_from(NAMES.split()), st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_file_gives_an_answer_whose_notes_are_single_lines(name, pieces):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text("".join(pieces))
        notes = detect(Path(folder), ["python", "run.py"], ".").notes
    assert notes
    assert all(note.isprintable() for note in notes)


def test_a_cython_module_of_the_repository_is_not_taken_for_a_package(found):
    files = {"run.py": "import pyximport, Fast", "Fast.pyx": "import numpy\ncdef int n = 1"}
    assert found(files).requirements == ["cython", "numpy"]


@pytest.mark.parametrize("argv", [["python", "my run.py"], ["sh", "-c", "python 'my run.py'"]])
def test_a_script_may_have_a_space_in_its_name(found, argv):
    files = {"my run.py": "import numpy", "other.py": "import pandas"}
    assert found(files, argv).requirements == ["numpy"]
