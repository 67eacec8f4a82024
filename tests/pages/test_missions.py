import csv
import io
import json
import re
import zipfile

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import translation

from evidence import events, store
from evidence.owner import owner
from missions.cli.driving import drive
from missions.events import RunOutput
from missions.models import Mission, Operation
from missions.repair import approvals
from tests.pages import cases

STRANGERS = settings.BASE_DIR / "tests/missions/fixtures/format-1"


def verify(client, data, key=""):
    form = {"bundle": SimpleUploadedFile("bundle.zip", data), "trust": key}
    return client.post("/missions/verify/", form).text


def test_every_page_needs_a_sign_in_and_every_form_its_token(signed_in, lab):
    mission = lab.run(cases.PRINT)
    strict = Client(enforce_csrf_checks=True)
    strict.force_login(owner())
    shown = signed_in.get(mission.get_absolute_url()).text + signed_in.get("/missions/").text
    addresses = set(re.findall(r'(?:href|action)="(/missions/[^"]*)"', shown))
    assert len(addresses) > 10
    for address in addresses:
        assert Client().get(address).url.startswith("/sign-in/")
        assert strict.post(address).status_code == 403


def test_a_patch_and_a_caution_show_wherever_the_verdict_does(signed_in, lab):
    other = lab.run(cases.PRINT)
    (lab.folder / "paper.txt").write_text("This paper prints no number.")
    approval = cases.offered(lab)
    approvals.decide(approval, owner(), approved=True, decided_by="owner", ring=False)
    drive(approval.mission_id)
    mission = Mission.objects.get(pk=approval.mission_id)
    addresses = [
        *("/missions/", mission.get_absolute_url(), reverse("admin:missions_mission_changelist")),
        reverse("mission-claims", args=[mission.pk]),
        reverse("mission-choose", args=[other.pk]),
        reverse("mission-compare", args=[other.pk, mission.pk]),
    ]
    pages = [signed_in.get(address).text for address in addresses]
    for page in (*pages, verify(signed_in, store.read_bytes(mission.bundle_sha256))):
        assert "VERIFIED_WITH_PATCH" in re.sub(r"<option.*", "", page)
        assert "not found in the paper" in page
    assert "+import math" in signed_in.get(reverse("approval-mail", args=[approval.pk])).text


def test_a_strangers_bundle_has_no_verdict_until_its_key_is_given(signed_in):
    data, key = STRANGERS.with_suffix(".zip").read_bytes(), STRANGERS.with_suffix(".key")
    untrusted = verify(signed_in, data)
    assert "UNTRUSTED" in untrusted
    assert "VERIFIED" not in untrusted
    assert "VERIFIED" not in verify(signed_in, data, "0" * 64)
    assert "VERIFIED" in verify(signed_in, data, key.read_text().upper())
    assert "Expected the 64 hex digits" in verify(signed_in, data, str(key))

    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name) + b" " * name.endswith("stdout.log"))
    altered = verify(signed_in, changed.getvalue(), key.read_text())
    assert "ALTERED" in altered
    assert "VERIFIED" not in altered


def test_outputs_and_names_stay_inert(signed_in, lab):
    code = f"{cases.PRINT}for name in 'a.svg', 'a.html', 'a.md': open(name, 'w').write('<b>0.8')"
    draft = lab.draft(code, claim={"name": "=SUM(A1) <i>`<u>`"}, title="<script>")
    from_page = {"file": "a.html", "pattern": r">(\S+)"}
    draft["claims"].append({"name": "b", "read": from_page, "expected_value": "-0.8"})
    draft["claims"][0]["expected_value"] = "0.920"
    mission = lab.finish(lab.submit(draft))
    page = signed_in.get(mission.get_absolute_url())
    assert not re.search("<(script|i|u)>", page.text)
    assert "unsafe" not in page["Content-Security-Policy"]

    key = Operation.objects.get(kind="SANDBOX_RUN").pk
    served = {
        "a.svg": ("image/svg+xml", "attachment"),
        "a.html": ("application/octet-stream", "attachment"),
        "a.md": ("text/plain; charset=utf-8", "inline"),
    }
    for name, expected in served.items():
        file = signed_in.get(reverse("mission-file", args=[mission.pk, key, f"outputs/{name}"]))
        assert (file["Content-Type"], file["Content-Disposition"].split(";")[0]) == expected
        assert file["Content-Security-Policy"].startswith("sandbox;")
        assert file.getvalue() == b"<b>0.8"

    table = signed_in.get(reverse("mission-claims", args=[mission.pk])).text
    rows = [row[:2] for row in csv.reader(io.StringIO(table))]
    assert rows[1:] == [["'=SUM(A1) <i>`<u>`", "0.920"], ["b", "-0.8"]]


def test_a_rerun_has_the_same_spec_and_an_english_bundle(signed_in, lab):
    first = lab.run("import random; print('accuracy:', random.random())")
    signed_in.post(reverse("mission-rerun", args=[first.pk]))
    second = Mission.objects.exclude(pk=first.pk).get()
    assert signed_in.get(reverse("mission-bundle", args=[second.pk])).status_code == 409
    with translation.override("zh-hans"):
        drive(second.pk)
    second.refresh_from_db()
    assert second.spec_sha256 == first.spec_sha256
    compared = signed_in.get(reverse("mission-compare", args=[first.pk, second.pk])).text
    assert all(mission.claims[0]["value"] in compared for mission in (first, second))
    assert compared.count("The same in both") == 3
    bundle = signed_in.get(reverse("mission-bundle", args=[second.pk])).getvalue()
    report = zipfile.ZipFile(io.BytesIO(bundle)).read("report.html").decode()
    assert not re.search("[\u4e00-\u9fff]|/static/", report)
    assert json.loads(signed_in.get(reverse("mission-spec", args=[first.pk])).text)["claims"]


def test_pages_take_the_same_number_of_queries_however_much_there_is(signed_in, lab):
    mission = lab.run(cases.PRINT, repeats={"count": 2})
    small = lab.run(cases.PRINT)

    def queries(address):
        with CaptureQueriesContext(connection) as captured:
            assert signed_in.get(address).status_code == 200
        return len(captured)

    listings = ["/missions/", "/admin/missions/mission/", "/admin/evidence/event/"]
    few = list(map(queries, listings))
    for _ in range(35):
        events.append(mission.pk, RunOutput(repeat=1, stream="stdout", text="x", skipped=False))
        signed_in.post(reverse("mission-rerun", args=[small.pk]))
    assert list(map(queries, listings)) == few
    assert queries(mission.get_absolute_url()) == queries(small.get_absolute_url())

    found = {
        "page=2": "31–37 of 37",
        "state=active": "of 35",
        f"state=VERIFIED&q=PAPER+{str(small.pk)[:13]}": "1–1 of 1",
        f"q={small.source_id[:7]}&state=nonsense&page=x": "of 36",
        "q=%25": "Nothing matches",
    }
    for query, words in found.items():
        assert words in signed_in.get(f"/missions/?{query}").text, query


@pytest.mark.parametrize("at", ["0", "-1", "x", "9" * 40, "²"])
def test_a_position_outside_the_log_still_gives_a_page(signed_in, lab, at):
    address = lab.submit(lab.draft()).task.mission.get_absolute_url()
    assert "waits for a worker" in signed_in.get(address, {"at": at}).text
