import json

from forge_site.models import Token
from missions.models import Mission
from tests.missions.lab import forge


def test_all_three_demonstrations_run_for_real_and_say_what_was_prepared(
    transactional_db, tmp_path
):
    done = forge("demo", "--all", "--output-dir", tmp_path / "new", "--json")
    assert done.returncode == 0, done.stderr
    reports = {path.stem: json.loads(path.read_text()) for path in (tmp_path / "new").iterdir()}
    assert {name: report["mission"]["verdict"] for name, report in reports.items()} == {
        "handoff": "VERIFIED",
        "verified-result": "VERIFIED",
        "repair-approval": "VERIFIED_WITH_PATCH",
    }
    assert all(each["passed"] and "prepared example" in each["label"] for each in reports.values())
    assert Mission.objects.filter(status="COMPLETED").count() == 2
    assert not Token.objects.filter(kind=Token.Kind.API).exists()
