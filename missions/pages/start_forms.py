"""The two ways to begin a mission: describe the experiment, or bring its spec."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext_lazy as _

from evidence import documents, store
from evidence.errors import BadInput
from evidence.fields import validate
from evidence.frozen import parse_spec
from evidence.spec import WEEK
from missions import drafts, papers
from missions.drafting.request import Request
from missions.environments.request import Environment
from missions.models import Paper
from missions.pages import fields

_LISTED_PAPERS = 200


class WithPaper(forms.Form):
    """A form cannot be given its file back, so an upload is registered, and shown as chosen."""

    paper_file = fields.Upload(papers.MAX_BYTES, label=_("Upload the paper"), required=False)
    known_paper = forms.ModelChoiceField(
        Paper.objects.all(), label=_("Or one added before"), required=False
    )

    def __init__(self, data: Any = None, files: Any = None, **options: Any) -> None:
        super().__init__(None if data is None else data.copy(), files, **options)
        self.fields["known_paper"].widget.choices = self._papers()

    def _papers(self) -> list[tuple[str, str]]:
        recent = Paper.objects.order_by("-created_at").values_list("pk", "name")
        chosen = recent.filter(pk=self["known_paper"].value())
        return list({"": "—", **dict(chosen), **dict(recent[:_LISTED_PAPERS])}.items())

    @property
    def has_papers(self) -> bool:
        return len(self.fields["known_paper"].widget.choices) > 1

    def keep(self, name: str, value: str) -> None:
        self.data[name] = value  # type: ignore[index]

    def chosen_paper(self) -> Paper | None:
        if upload := self.cleaned_data.get("paper_file"):
            with fields.blaming(self, {"": "paper_file"}):
                paper = papers.register(store.put_chunks(upload.chunks()), upload.name)
                self.keep("known_paper", paper.pk)
                self.fields["known_paper"].widget.choices = self._papers()
                return paper
        return self.cleaned_data.get("known_paper")


def _optional(kind: type[forms.CharField], label: Any, widget: Any, help_text: Any = "") -> Any:
    return kind(label=label, widget=widget, help_text=help_text, required=False, max_length=20_000)


class Guided(WithPaper):
    BLAME = {
        "repository.ref": "ref",
        "repository": "repository",
        "paper": "paper",
        "inputs": "inputs",
        "execution.environment.python": "python",
        "execution.environment.as_of": "as_of",
        "execution.environment.base": "image",
        "execution.environment.requirements": "packages",
        "execution.env.": "env",
        "execution.env:": "env",
        "execution.setup_argv": "setup",
        "execution.run_argv": "command",
        "Forge cannot tell which program": "command",
        "The working directory": "working_directory",
        "The commit has no folder": "working_directory",
    }
    ENVIRONMENT = ("python", "as_of", "packages", "image")
    RESOURCES = ("inputs", "env", "timeout_seconds", "memory_mb")

    repository = forms.CharField(
        label=_("Repository"),
        help_text=_("A Git URL, or a folder or a zip or tar archive that the server may read."),
        widget=fields.line("https://github.com/owner/name"),
        max_length=2000,
    )
    ref = _optional(forms.CharField, _("Branch, tag or commit"), fields.line("HEAD"))
    paper = _optional(
        forms.CharField,
        _("Or say where it is"),
        fields.line(),
        _("A URL, an arXiv id, or a file in the repository or on the server."),
    )
    command = _optional(
        fields.Command,
        _("Command"),
        fields.line("python main.py"),
        _("What prints or writes the paper's numbers. Left empty, it is taken from the README."),
    )
    working_directory = _optional(forms.CharField, _("Folder"), fields.line("."))
    setup = _optional(fields.Command, _("A command to run first"), fields.line())
    python = _optional(forms.CharField, _("Python version"), fields.line("3.11"))
    as_of = _optional(
        forms.CharField, _("Packages as of"), fields.line(), _("A date, `commit` or `today`.")
    )
    packages = _optional(
        fields.Lines, _("More packages"), fields.box(2, "pandas<2"), _("One a line.")
    )
    image = _optional(
        forms.CharField,
        _("Or a ready image"),
        fields.line(),
        _("A registry reference, a digest, or a `docker save` file on the server."),
    )
    inputs = _optional(
        fields.Assignments,
        _("Data to mount"),
        fields.box(2, "data/a.csv=https://example.org/a.csv"),
        _("One a line."),
    )
    env = _optional(fields.Assignments, _("Variables"), fields.box(2, "SEED=1"), _("One a line."))
    timeout_seconds = forms.IntegerField(
        label=_("Time limit, in seconds"), required=False, min_value=1, max_value=WEEK
    )
    memory_mb = forms.IntegerField(label=_("Memory, in MB"), required=False, min_value=16)

    @property
    def adjusted(self) -> bool:
        return any(self[name].value() for name in (*self.ENVIRONMENT, *self.RESOURCES))

    def clean(self) -> dict[str, Any]:
        given, paper = self.cleaned_data, self.chosen_paper()
        if paper and (given.get("paper_file") or not given.get("paper")):
            given["paper"] = paper.pk
            self.keep("paper", "")
        elif not (given.get("paper") or self.has_error("paper_file")):
            self.add_error("paper_file", _("Upload the paper, or say where it is."))
        # Checked before the request is stored, since a refused URL may hold a password.
        locations = [(name, given.get(name)) for name in ("repository", "paper")]
        locations += [("inputs", source) for source in given.get("inputs", {}).values()]
        for name, location in locations:
            with fields.blaming(self, {"": name}):
                validate(drafts.LoosePaper, {"url": location or None})
        day = given.get("as_of", "")
        asked = {
            "python": given.get("python") or None,
            "requirements": given.get("packages", []),
            "as_of": None if day.lower() in ("", "today") else day,
        }
        for name, value in asked.items():
            with fields.blaming(self, self.BLAME):
                validate(Environment, {name: value}, "execution.environment")
        return given

    def request(self) -> dict[str, Any]:
        names = Request.__dataclass_fields__
        return asdict(Request(**{k: v for k, v in self.cleaned_data.items() if v and k in names}))


class FromSpec(WithPaper):
    BLAME = {"": "spec"}

    spec = fields.Text(
        label=_("Paste a spec"),
        help_text=_(
            "YAML or JSON, a draft or frozen. Relative paths start at the server's folder."
        ),
        widget=fields.box(16, "schema_version: 2"),
        required=False,
        strip=False,
        max_length=documents.MAX_BYTES,
    )
    file = fields.Upload(documents.MAX_BYTES, label=_("Or choose a file"), required=False)

    def clean(self) -> dict[str, Any]:
        given, paper = self.cleaned_data, self.chosen_paper()
        text = self._read(given["file"]) if given.get("file") else given.get("spec", "")
        if text.strip():
            with fields.blaming(self, self.BLAME):
                given["text"] = _checked(text, paper)
        elif not self.errors:
            self.add_error("spec", _("Either paste it or choose a file."))
        return given

    def _read(self, file: UploadedFile) -> str:
        try:
            text = documents.strict_text(file, file.name or "")
        except BadInput:  # the field has checked the size
            self.add_error("file", _("This is not UTF-8 text. Save it so."))
            return ""
        self.keep("spec", text)
        return text


def _checked(text: str, paper: Paper | None) -> str:
    """A paper that was chosen beside the spec stands in for the one that the draft names."""
    document = documents.load(text)
    loose = drafts.take_loose_forms(document)
    pinned = parse_spec(loose.document).paper.sha256
    if paper is None:
        return text
    if set(pinned) != {"0"} and pinned != paper.sha256:
        raise BadInput(f"paper.sha256: {paper.name} has the SHA-256 {paper.sha256}, not this one.")
    if not loose.paper:
        return text
    return documents.dump_json(document | {"paper": {"sha256": paper.sha256}})
