import json
import tarfile

import pytest

from tests.broker.harness import layer, symlink


def test_layers_apply_in_order_and_only_env_of_the_config_applies(sandbox):
    outside = sandbox.home / "outside"
    outside.mkdir(mode=0o777)
    lower = layer(
        ("opt/gone", b"1"),
        ("opt/replaced", b"1"),
        ("opt/opaque/old", b"1"),
        ("opt/setuid", {"mode": 0o4755, "content": b"1"}),
        (str(outside).lstrip("/"), {"type": tarfile.DIRTYPE, "mode": 0o755}),
        ("opt/escape", symlink(outside)),
        ("workspace", symlink("/opt")),
        ("home/forge", symlink(outside)),
        ("etc/passwd", symlink(outside / "passwd")),
    )
    upper = layer(
        ("opt/.wh.gone", b""),
        ("opt/replaced", b"2"),
        ("opt/same", {"type": tarfile.LNKTYPE, "linkname": "opt/replaced"}),
        ("opt/opaque/new", b"2"),
        ("opt/opaque/.wh..wh..opq", b""),
        ("opt/escape/file", b"2"),
    )
    image = sandbox.derived_image(
        lower,
        upper,
        Entrypoint=["false"],
        User="root",
        WorkingDir="/opt",
        Volumes={"/opt": {}},
        Healthcheck={"Test": ["CMD", "false"]},
    )
    script = "pwd; id -un; ls /opt/opaque; cat /opt/same; ls /opt/gone || touch /opt/x || ls"
    assert sandbox.output_of(script, image_digest=image) == "/workspace\nforge\nnew\n2"
    assert not list(outside.iterdir())


def test_an_image_needs_no_shell_and_the_environment_is_its_and_the_jobs_only(sandbox):
    shells = layer(("usr/bin/.wh.sh", b""), ("usr/bin/.wh.bash", b""))
    image = sandbox.derived_image(
        shells, Env=["PATH=/usr/bin:/bin", "A=image", "B=image", "HOME=/root"]
    )
    assert sandbox.run(["sh"], image_digest=image).run["exit_code"] == 127
    printed = sandbox.output_of(["env", "-0"], image_digest=image, env={"B": "a job's\n$B ü"})
    assert dict(entry.split("=", 1) for entry in printed.split("\0")[:-1]) == {
        "PATH": "/usr/bin:/bin",
        "A": "image",
        "B": "a job's\n$B ü",
        "HOME": "/home/forge",
        "USER": "forge",
        "LOGNAME": "forge",
        "HOSTNAME": "sandbox",
        "PWD": "/workspace",
    }


@pytest.mark.parametrize(
    "bad",
    [
        layer(("../../escaped", b"1")),
        layer(("copy", {"type": tarfile.LNKTYPE, "linkname": "../../lock"})),
        b"not a tar" * 100,
    ],
    ids=["a path that escapes", "a hard link that escapes", "not a tar"],
)
def test_an_unsafe_layer_is_refused(sandbox, bad):
    result = sandbox.run(["true"], image_digest=sandbox.derived_image(bad, on_base=False))
    assert ("image" in result.refused, result.run) == (True, None)


@pytest.mark.parametrize(
    "config",
    [[], {"os": "windows", "architecture": "amd64", "rootfs": {"diff_ids": []}}],
    ids=["no config", "not Linux"],
)
def test_a_bad_config_is_refused(plain, config):
    digest = f"sha256:{plain.put(json.dumps(config).encode())}"
    assert "image" in plain.run(["true"], image_digest=digest).refused
