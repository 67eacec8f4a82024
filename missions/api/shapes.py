"""The API's documents, as its OpenAPI schema describes them."""

from rest_framework import serializers as s

from evidence.gate import EXIT_STATUS
from missions import models
from missions.models import Status, Task, WorkStatus


class SpecBody(s.Serializer):
    spec = s.JSONField(help_text="See /v1/schemas/spec-v2.json and spec-v1.json; or YAML as text.")


class MissionCreated(s.Serializer):
    mission_id = s.UUIDField()
    task_id = s.UUIDField()
    attempt_id = s.UUIDField()
    status = s.ChoiceField(Status.values)
    spec_sha256 = s.CharField()


class MissionState(s.Serializer):
    mission_id = s.UUIDField()
    status = s.ChoiceField(Status.values)


class MissionFilter(s.Serializer):
    status = s.ChoiceField(Status.values, required=False)
    verdict = s.ChoiceField(list(EXIT_STATUS), required=False)


class Quote(s.Serializer):
    page = s.IntegerField()
    text = s.CharField()


class Claim(s.Serializer):
    name = s.CharField()
    expected_value = s.CharField()
    condition = s.CharField()
    unit = s.CharField()
    value = s.FloatField(allow_null=True)
    value_text = s.CharField(allow_null=True, help_text="`value` with all its digits.")
    difference = s.FloatField(allow_null=True)
    passed = s.BooleanField(allow_null=True, help_text="Null until there is a verdict.")
    values = s.ListField(child=s.FloatField(allow_null=True), help_text="One for each repeat.")
    spread = s.DictField(allow_null=True)
    problem = s.CharField(allow_null=True)
    paper_quote = Quote(allow_null=True, help_text="Null: not found in the paper.")


class Check(s.Serializer):
    name = s.CharField()
    passed = s.BooleanField()
    detail = s.CharField()
    failure_code = s.CharField(allow_null=True)


class Caution(s.Serializer):
    claim = s.CharField(allow_null=True)
    kind = s.CharField()
    message = s.CharField()


class Attempt(s.Serializer):
    attempt_id = s.UUIDField()
    task_id = s.UUIDField()
    status = s.ChoiceField(WorkStatus.values)
    lease_epoch = s.IntegerField()
    failure_code = s.CharField(allow_null=True)
    detail = s.CharField()


class MissionTask(s.Serializer):
    task_id = s.UUIDField()
    task_type = s.ChoiceField(Task.Type.values)
    status = s.ChoiceField(WorkStatus.values)
    attempts = Attempt(many=True)


class Approval(s.Serializer):
    approval_id = s.UUIDField()
    task_id = s.UUIDField()
    attempt_id = s.UUIDField()
    action_hash = s.CharField(help_text="The SHA-256 of the diff's bytes.")
    risk_level = s.ChoiceField(["LOW", "HIGH"])
    risks = s.ListField(child=s.CharField())
    scope = s.DictField()
    reason = s.CharField()
    author = s.CharField()
    status = s.ChoiceField(models.Approval.Status.values)
    requested_at = s.DateTimeField()
    expires_at = s.DateTimeField()
    decided_by = s.CharField(allow_null=True)
    decided_by_account = s.CharField(allow_null=True)
    comment = s.CharField()


class PatchBody(s.Serializer):
    diff = s.CharField(trim_whitespace=False)
    reason = s.CharField(default="", allow_blank=True, max_length=2000)


class Decision(s.Serializer):
    approved = s.BooleanField()
    decided_by = s.CharField(max_length=200, help_text="Recorded after the account's own name.")
    action_hash = s.CharField(required=False, allow_null=True)
    comment = s.CharField(default="", allow_blank=True, max_length=2000)


class Decided(s.Serializer):
    approval_id = s.UUIDField()
    status = s.ChoiceField(models.Approval.Status.values)
    resumed_attempt_id = s.UUIDField(allow_null=True)


class Mission(s.Serializer):
    mission_id = s.UUIDField()
    title = s.CharField()
    status = s.ChoiceField(Status.values)
    verdict = s.ChoiceField(list(EXIT_STATUS), allow_null=True)
    failure_code = s.CharField(allow_null=True)
    fault = s.ChoiceField(["experiment", "forge"], allow_null=True)
    message = s.CharField()
    spec_sha256 = s.CharField()
    bundle_sha256 = s.CharField(allow_null=True)
    proposal_id = s.CharField(allow_null=True)
    replay_of = s.DictField(allow_null=True)
    created_at = s.DateTimeField()
    finished_at = s.DateTimeField(allow_null=True)
    claims = Claim(many=True)
    checks = Check(many=True)
    cautions = Caution(many=True)
    tasks = MissionTask(many=True)
    cost_usd = s.FloatField(allow_null=True, help_text="Spent on a patch engine; null if unknown.")
    approvals = Approval(many=True)


class PaperRequest(s.Serializer):
    file = s.FileField(required=False)
    path = s.CharField(required=False, max_length=2000)
    url = s.URLField(required=False, max_length=2000)
    arxiv = s.CharField(required=False, max_length=100)


class Paper(s.Serializer):
    artifact_id = s.CharField()
    sha256 = s.CharField()
    extraction_profile = s.CharField()
    page_count = s.IntegerField()
    warning = s.CharField(allow_null=True)


class ImageRequest(s.Serializer):
    """One of `file`, `path` and `reference` adds an image; the other fields build one."""

    file = s.FileField(required=False)
    path = s.CharField(required=False, max_length=2000)
    reference = s.CharField(required=False, max_length=500)
    base = s.CharField(required=False)
    python = s.CharField(required=False)
    requirements = s.ListField(child=s.CharField(), required=False)
    as_of = s.DateField(required=False)
    compiler = s.BooleanField(required=False)


class Image(s.Serializer):
    image_digest = s.CharField()


class Working(s.Serializer):
    preparation_id = s.UUIDField()
    status = s.CharField()
    url = s.CharField(help_text="Poll it: it answers 202 until it gives the call's own answer.")
    progress = s.CharField(allow_null=True)
