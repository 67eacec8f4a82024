from typing import Any

from rest_framework import serializers

from studio.models import Status
from studio.runs import MAX_FILES
from studio.teams.levels import DEFAULT_LEVEL


class Closed(serializers.Serializer):
    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # A misspelt cap or answer must not go unnoticed.
        if unknown := set(self.initial_data) - set(self.fields):
            raise serializers.ValidationError({min(unknown): "There is no such field."})
        return attrs


class NewRun(Closed):
    question = serializers.CharField()
    level = serializers.CharField(
        default=DEFAULT_LEVEL, help_text="quick, verified, deep, proposal, or a saved team's name"
    )
    max_cost_usd = serializers.FloatField(default=None, allow_null=True)
    search = serializers.BooleanField(
        default=True, help_text="If false, only the files and the question's addresses are read."
    )
    unattended = serializers.BooleanField(
        default=False, help_text="If true, a proposal run asks nothing, and code picks its route."
    )
    files = serializers.ListField(
        child=serializers.FileField(),
        default=list,
        max_length=MAX_FILES,
        help_text="Multipart only.",
    )
    webhook_url = serializers.CharField(
        default="", max_length=2000, help_text="Gets a signed POST when the run ends."
    )
    webhook_secret = serializers.CharField(
        default="", max_length=200, help_text="Signs the webhook. Without it, one is made up."
    )


class RunAccepted(serializers.Serializer):
    run_id = serializers.UUIDField(source="id")
    status = serializers.ChoiceField(Status.choices)


class RunStarted(RunAccepted):
    webhook_secret = serializers.CharField(required=False, help_text="With a `webhook_url`.")


class RunSummary(RunAccepted):
    question = serializers.CharField()
    level = serializers.CharField()
    created_at = serializers.DateTimeField()
    finished_at = serializers.DateTimeField(allow_null=True)


class RunSource(serializers.Serializer):
    number = serializers.IntegerField(allow_null=True, help_text="As in the answer, if cited.")
    cited = serializers.BooleanField()
    form = serializers.ChoiceField(["page", "file", "abstract"])
    sha256 = serializers.CharField(help_text="Of the stored snapshot.")
    url = serializers.CharField(allow_blank=True)
    title = serializers.CharField()
    authors = serializers.ListField(child=serializers.CharField())
    year = serializers.IntegerField(allow_null=True)
    doi = serializers.CharField(allow_blank=True)
    quotes = serializers.ListField(child=serializers.CharField())


class RunSentence(serializers.Serializer):
    text = serializers.CharField()
    sources = serializers.ListField(child=serializers.IntegerField())
    verdict = serializers.ChoiceField(["supported", "unsupported", "unchecked"])
    reasons = serializers.ListField(child=serializers.CharField())


class RunReport(RunAccepted):
    question = serializers.CharField()
    level = serializers.CharField()
    answer = serializers.CharField(allow_null=True, help_text="Markdown, warnings included.")
    sources = RunSource(many=True)
    sentences = RunSentence(many=True)
    warnings = serializers.ListField(child=serializers.CharField())
    waiting = serializers.DictField(
        allow_null=True, help_text="While WAITING_INPUT: wants, questions, directions and routes."
    )
    proposal = serializers.DictField(allow_null=True, help_text="A ResearchProposal v1.")
    missions = serializers.ListField(
        child=serializers.DictField(), help_text="Those handed off from this run, with verdicts."
    )
    forked_from = serializers.DictField(allow_null=True)
    cost_usd = serializers.FloatField(allow_null=True, help_text="Null if any call's is unknown.")
    known_cost_usd = serializers.FloatField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    seconds = serializers.FloatField()
