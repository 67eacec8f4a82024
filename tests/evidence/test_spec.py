import hashlib
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from evidence import documents
from evidence.errors import BadInput
from evidence.frozen import parse_spec, spec_sha256
from tests.evidence.specs import GONE, SHA, V1, V2, changed


def paths(value, prefix=""):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, inner in items:
        yield f"{prefix}{key}"
        if isinstance(inner, dict | list):
            yield from paths(inner, f"{prefix}{key}.")


def test_v1_becomes_one_claim():
    (claim,) = parse_spec(documents.load(json.dumps(V1).replace("0.8,", "0.800,"))).claims
    assert (claim.name, claim.expected_value, claim.tolerance) == ("accuracy", "0.800", "0.001")
    assert (claim.read.file, claim.read.json_pointer) == ("result.json", "/accuracy")


def test_the_hash_is_the_one_that_the_contract_describes():
    spec = changed(V1, {"metric.unit": "µm", "metric.tolerance": 1e-07})
    text = json.dumps(spec, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert spec_sha256(json.dumps(spec, indent=4)) == hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize("path", [path for path in paths(V1) if not path[-1].isdigit()])
def test_every_v1_field_is_required(path):
    with pytest.raises(BadInput, match=path):
        parse_spec(changed(V1, {path: GONE}))


@pytest.mark.parametrize(
    ("base", "changes", "words"),
    [
        (V1, {"mode": "ablation"}, "mode: `ablation` is reserved"),
        (V1, {"execution.setup_mode": "lockfile"}, "forge image build"),
        (V1, {"execution.network_policy": "allowlisted"}, "network_policy: `allowlisted`"),
        (V1, {"execution.allowed_domains": ["example.org"]}, "allowed_domains"),
        (V1, {"execution.timeout_seconds": 3601}, "timeout_seconds"),
        (V1, {"execution.timeout_seconds": True}, "timeout_seconds"),
        (V1, {"execution.timeout_seconds": 600}, "budget.max_wall_time_seconds"),
        (V1, {"execution.run_argv": "python main.py"}, "run_argv: expected a list"),
        (V1, {"metric.artifact_path": "../x"}, "metric.artifact_path.*inside"),
        (V1, {"metric.json_pointer": "accuracy"}, "starts with /"),
        (V1, {"metric.tolerance": -1}, "metric.tolerance"),
        (V1, {"metric.expected_value": float("nan")}, "metric.expected_value"),
        (V1, {"change_budget.max_files": 1}, "change_budget.max_files"),
        (V1, {"mode": "repair"}, "change_budget.allowed_paths"),
        (V2, {"schema_version": 3}, "schema_version"),
        (V2, {"execution.run_args": []}, "execution.run_args: unknown.*Did you mean `run_argv`"),
        (V2, {"claims": []}, "claims"),
        (V2, {"claims": V2["claims"] * 2}, "used 2 times"),
        (V2, {"claims.0.tolerance": "0.1"}, r"claims\[0\].*rounds_to"),
        (V2, {"claims.0.comparator": "equals", "claims.0.tolerance": "5%"}, "absolute"),
        (V2, {"claims.0.expected_value": "1,234"}, "ambiguous"),
        (V2, {"claims.0.scale": 0}, "scale"),
        (V2, {"claims.0.scale": "1%"}, "plain factor"),
        (V2, {"claims.0.expected_value": "<0.001"}, "comparator: lte"),
        (V2, {"claims.0.read": {"file": "o{seed}.json", "json_pointer": ""}}, "takes no {seed}"),
        (V2, {"execution.run_argv.1": "--seed={seed}"}, "no seeds are given"),
        (V2, {"repository.url_or_path": "https://example.org/a.zip?access_token=x"}, "credentials"),
        (V2, {"claims.0.read.pattern": "no group"}, "exactly one group"),
        (V2, {"claims.0.read.pattern": "(a"}, "not a valid pattern"),
        (V2, {"claims.0.read.pattern": "((?:a{9999}){9999})"}, "too large"),
        (V2, {"claims.0.read.occurrence": 0}, "occurrence"),
        (V2, {"claims.0.read.file": "x"}, "either `stream` or `file`"),
        (V2, {"claims.0.read": {"file": "a.ipynb", "json_pointer": "/metadata/x"}}, "pattern"),
        (V2, {"claims.0.read": {"file": ".git/HEAD", "pattern": "(.)"}}, "lies in .git"),
        (V2, {"repeats": {"seeds": [1, 2]}}, "no {seed}"),
        (V2, {"repeats": {"seeds": [1, 1]}, "execution.env.S": "{seed}"}, "repeated"),
        (V2, {"repository.url_or_path": "https://me:pw@example.org/r"}, "credentials"),
        (V2, {"repository.url_or_path": "https://token@example.org/r"}, "credentials"),
        (V2, {"repository.commit_sha": "abc123"}, "commit_sha: expected 40 hex"),
        (V2, {"execution.working_directory": "/etc"}, "working_directory"),
        (
            V2,
            {
                "inputs": [{"path": "out", "sha256": SHA}],
                "claims.0.read": {"file": "./out/r.json", "json_pointer": ""},
            },
            "only if the command produced it",
        ),
    ],
)
def test_a_refusal_names_the_field_and_the_cause(base, changes, words):
    with pytest.raises(BadInput, match=words):
        parse_spec(changed(base, changes))


def test_empty_sections_and_yaml_merges_mean_what_they_say():
    assert parse_spec(changed(V2, {"inputs": None, "execution.env": None})) == parse_spec(V2)
    assert documents.load("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}")["b"] == {"x": 1, "y": 3}


def test_seeds_reach_argv_and_env():
    changes = {
        "repeats.seeds": [1, 2],
        "execution.env.S": "s{seed}",
        "execution.run_argv.1": "{seed}",
    }
    commands = parse_spec(changed(V2, changes)).commands
    assert [(c.run_argv[1], c.env["S"]) for c in commands] == [("1", "s1"), ("2", "s2")]


ODD = [None, True, -1, 10**30, 1.5, "", "x", "//[", [], [[]], {}, {"a": 1}, documents.Number("NaN")]


@hypothesis_settings(max_examples=600)
@given(st.data())
def test_a_spec_is_refused_or_survives_being_written_out(data):
    base = data.draw(st.sampled_from([V1, parse_spec(V2).model_dump()]))
    changes = {data.draw(st.sampled_from(list(paths(base)))): data.draw(st.sampled_from(ODD))}
    spec = None
    with suppress(BadInput):
        spec = parse_spec(changed(base, changes))
    if spec:
        assert parse_spec(documents.load(documents.dump_json(spec.model_dump()))) == spec
