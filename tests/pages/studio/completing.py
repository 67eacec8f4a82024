"""What a person types into the handoff form, for a repository that writes `accuracy`."""

from tests.missions.lab import commit


def typed_for(lab, accuracy):
    code = f"open('result.json', 'w').write('{{\"accuracy\": {accuracy}}}')\n"
    return {
        "paper": str(lab.folder / "paper.txt"),
        "repository": str(lab.repository),
        "commit": commit(lab.repository, {"main.py": code, "other.py": code}),
        "environment": lab.image.digest,
        "command": "python other.py",
        "timeout_seconds": "60",
        "claim": "mine",
        "output": "result.json",
        "locator": "/accuracy",
        "expected_value": "0.8",
        "comparator": "rounds_to",
        "max_wall_time_seconds": "120",
        "max_cost_usd": "0",
        "max_artifact_bytes": "100000",
        "max_log_bytes": "100000",
    }
