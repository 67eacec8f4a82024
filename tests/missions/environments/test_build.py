import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from django.core.management import call_command
from django.db import connection

from evidence.errors import BadInput, Unavailable
from missions.environments.build import build_image
from missions.environments.request import Environment
from missions.models import ImageRequest
from tests.images import PYTHON

TAG = "cp" + PYTHON.replace(".", "")

pytestmark = pytest.mark.once


def versions(image):
    listed = {package["name"]: package["version"] for package in image.packages}
    return {name: listed[name] for name in listed.keys() - {"pip", "setuptools"}}


def test_packages_arrive_with_their_dependencies_scripts_and_bytecode(build, index, shell):
    index.wheel("beta", "1.0")
    files = {
        "alpha/cli.py": "def main():\n    import beta\n    print(beta.version)\n",
        "alpha-2.0.dist-info/entry_points.txt": "[console_scripts]\nalpha = alpha.cli:main\n",
    }
    index.wheel("alpha", "2.0", requires=["beta", "gamma; os_name == 'nt'"], files=files)

    image = build("alpha")

    assert versions(image) == {"alpha": "2.0", "beta": "1.0"}
    flags = "python -c 'import alpha; print(open(alpha.__cached__, \"rb\").read()[4])'"
    assert shell(image, f"alpha; {flags}").split() == ["1.0", "1"]


def test_the_same_request_again_asks_nobody(build, index):
    index.wheel("alpha", "1.0")
    index.wheel("beta", "1.0")
    first = build("alpha", "beta")
    index.pages.clear()

    assert build("beta", "alpha") == first
    assert build.said == []


@pytest.mark.parametrize("kind", ["wheel", "source"])
def test_building_afresh_gives_the_same_digest(build, index, kind):
    getattr(index, kind)("alpha", "1.0")
    first = build("alpha")
    ImageRequest.objects.filter(image=first).delete()

    assert build("alpha") == first
    assert "Installing alpha 1.0" in build.said


@pytest.mark.django_db(transaction=True)
def test_identical_requests_at_once_build_once(base, index):
    index.wheel("alpha", "1.0")
    said = []

    def ask(_):
        try:
            return build_image(Environment(python=PYTHON, requirements=["alpha"]), said.append)
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(ask, range(3)))) == 1
    assert said.count("Installing alpha 1.0") == 1


def test_as_of_commit_takes_what_was_out_on_that_day(build, index):
    for version, day in {"1.0": "2023-01-01", "2.0": "2023-06-01", "3.0": "2023-06-02"}.items():
        index.wheel("alpha", version, day)
    committed = datetime(2023, 6, 1, 20, tzinfo=UTC)

    assert versions(build("alpha", as_of="commit", commit_date=committed)) == {"alpha": "2.0"}
    with pytest.raises(BadInput, match="needs a repository"):
        build("alpha", as_of="commit")


def test_a_python_with_wheels_is_preferred_to_that_of_the_day(build, index):
    index.wheel("alpha", "1.0", "2019-01-01", tag=f"{TAG}-{TAG}-linux_x86_64.linux_aarch64")

    image = build("alpha", python=None, as_of="2019-06-01")

    assert image.python_version.startswith(f"{PYTHON}.")
    assert not any("Assembling" in line for line in build.said)


def test_a_source_only_release_is_not_passed_over_for_an_older_wheel(build, index):
    index.wheel("alpha", "1.0")
    index.source("alpha", "2.0", requires=["beta[fast]"])
    index.wheel("beta", "1.0", requires=["gamma; extra == 'fast'", "delta; extra == 'slow'"])
    index.wheel("gamma", "1.0")

    assert versions(build("alpha")) == {"alpha": "2.0", "beta": "1.0", "gamma": "1.0"}


def test_package_code_runs_in_the_sandbox_alone(build, index, shell, tmp_path):
    mark = tmp_path / "ran-on-the-host"
    touch = f"import os; os.system('touch {mark}')"
    index.wheel("tool", "7.0", files={"tool.pth": touch})
    index.wheel("late", "8.0")
    index.wheel("beta", "1.0", files={"beta.pth": touch})
    steps = [
        touch,
        "import late, socket, tool",
        f"reached = socket.socket().connect_ex(('127.0.0.1', {index.server_port})) == 0",
        "files['alpha/__init__.py'] = 'print(%r, %r, %r)' % (tool.version, late.version, reached)",
    ]
    index.source("alpha", "1.0", tools=["tool"], needs=["late"], build=steps)

    build("beta")
    image = build("alpha", "beta")

    assert not mark.exists()
    assert shell(image, "python -c 'import alpha'") == "7.0 8.0 False"
    assert versions(image) == {"alpha": "1.0", "beta": "1.0"}


def test_a_source_that_needs_a_compiler_gets_one(build, index, shell):
    steps = [
        "open('a.c', 'w').write('int answer() { return 42; }')",
        "subprocess.check_call(['cc', '-shared', 'a.c', '-o', 'a.so'])",
        "files['alpha/a.so'] = open('a.so', 'rb').read()",
    ]
    code = "import ctypes; print(ctypes.CDLL(__path__[0] + '/a.so').answer())"
    index.source("alpha", "1.0", build=steps, files={"alpha/__init__.py": code})

    assert shell(build("alpha"), "python -c 'import alpha'") == "42"


def test_a_day_before_any_wheel_says_what_to_try_and_commit_moves_there(build, index):
    index.source("alpha", "0.1", "2013-01-01", build=["raise SystemExit('no BLAS found')"])
    index.wheel("alpha", "0.9", "2016-05-05")
    index.wheel("alpha", "1.0", "2019-01-01")

    with pytest.raises(BadInput, match=r"(?s)no BLAS found.*Try `as_of: 2016-05-05`"):
        build("alpha", as_of="2013-04-18")
    image = build("alpha", as_of="commit", commit_date=datetime(2013, 4, 18, tzinfo=UTC))

    assert versions(image) == {"alpha": "0.9"}
    assert image.label.endswith("as of 2016-05-05")


def test_python_2_7_resolves_by_its_own_markers_and_tags(build, index, shell):
    requires = ["beta; python_version < '3'", "gamma; python_version >= '3'"]
    index.wheel("alpha", "1.0", requires=requires)
    index.wheel("alpha", "2.0", tag="py3-none-any")
    index.source("beta", "1.0")

    image = build("alpha", python="2.7")

    assert versions(image) == {"alpha": "1.0", "beta": "1.0"}
    assert "alpha # precompiled" in shell(image, "python -v -c 'import alpha; print 1' 2>&1")


def test_a_package_of_the_base_is_kept_or_replaced_whole(build, index, shell):
    index.wheel("alpha", "1.0", files={"alpha/old.py": ""})
    lower = build("alpha")
    index.wheel("alpha", "2.0")
    index.wheel("beta", "1.0", requires=["alpha"])

    assert versions(build("beta", base=lower.digest)) == {"alpha": "1.0", "beta": "1.0"}
    upper = build("alpha>=2", base=lower.digest)
    assert versions(upper) == {"alpha": "2.0"}
    assert "old.py" not in shell(upper, "find /usr/local -path '*/alpha/*'")


def test_a_base_with_nothing_to_add_is_the_image(build, base):
    assert build(base=base.digest, python=None) == base


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"python": "3.5"}, "not 3.5"),
        ({"compiler": True}, "no C compiler"),
        ({"base": "sha256:" + "0" * 64}, "not registered"),
    ],
)
def test_a_base_that_cannot_serve_is_refused(build, base, fields, message):
    with pytest.raises(BadInput, match=message):
        build(**{"base": base.digest} | fields)


def test_unknown_and_conflicting_packages_are_named(build, index):
    index.wheel("beta", "1.0")
    index.wheel("beta", "2.0")
    index.wheel("alpha", "1.0", requires=["beta<2"])
    index.source("gamma", "1.0", requires=["beta<2"])

    with pytest.raises(BadInput, match="alpah was not found"):
        build("alpah")
    with pytest.raises(BadInput, match=r"depend on beta<2"):
        build("alpha", "beta==2.0")
    with pytest.raises(BadInput, match=r"beta==2.0 and beta<2 \(for gamma 1.0\)"):
        build("gamma", "beta==2.0")


def test_a_download_that_differs_from_its_hash_is_refused(build, index):
    index.source("alpha", "1.0")
    index.files["alpha-1.0.tar.gz"] += b"\0"

    with pytest.raises(Unavailable, match="digest"):
        build("alpha")


def test_a_mirror_that_only_pip_was_told_of_is_used(build, index, monkeypatch):
    index.wheel("alpha", "1.0")
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", f"{index.url}/simple")

    assert versions(build("alpha")) == {"alpha": "1.0"}


def test_the_command_prints_the_digest_alone_or_as_json(base, index, tmp_path, capsys):
    index.wheel("alpha", "1.0")
    index.wheel("beta", "1.0")
    listing = tmp_path / "requirements.txt"
    listing.write_text("alpha==1.0  # why\r\n", encoding="utf-16")
    arguments = ["image", "build", "--python", PYTHON, "-r", str(listing), "beta"]

    call_command(*arguments)
    plain = capsys.readouterr().out
    call_command(*arguments, "--json")
    document = json.loads(capsys.readouterr().out)
    call_command("image", "list")

    assert plain == document["image_digest"] + "\n"
    assert {"alpha", "beta"} <= {package["name"] for package in document["packages"]}
    assert capsys.readouterr().out.startswith(document["image_digest"])


def test_the_command_refuses_a_line_that_it_cannot_honour(db, tmp_path, capsys):
    (tmp_path / "r.txt").write_text("numpy\n-e .\n")

    with pytest.raises(SystemExit) as stop:
        call_command("image", "build", "-r", str(tmp_path / "r.txt"))

    assert stop.value.code == 2
    assert "'-e .' holds an installer option" in capsys.readouterr().err
