from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.template.defaultfilters import filesizeformat

from evidence.command import ForgeCommand
from evidence.errors import BadInput
from missions.models import Image


def _document(image: Image) -> dict[str, object]:
    return {
        "image_digest": image.digest,
        "label": image.label,
        "platform": image.platform,
        "python_version": image.python_version or None,
        "size": image.size,
    }


class Command(ForgeCommand):
    help = "Register, build and list the images that experiments run in."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="register an image")
        add.add_argument("source", metavar="REF_OR_TAR", help="a reference or a `docker save` file")
        build = actions.add_parser("build", help="add Python packages to a base")
        build.add_argument("packages", nargs="*", metavar="PACKAGE", help="such as pandas==2.2.3")
        build.add_argument("--base", metavar="REF", help="a reference or a registered digest")
        build.add_argument("--python", metavar="X.Y")
        build.add_argument(
            "-r", "--requirement", action="append", default=[], type=Path, metavar="FILE"
        )
        build.add_argument("--as-of", metavar="DATE", help="take packages as they stood that day")
        build.add_argument("--compiler", action="store_true", help="include C and C++ compilers")
        for action in (add, build, actions.add_parser("list", help="show registered images")):
            self.add_json_option(action)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] == "list":
            self._list()
            return
        image = self._add(options["source"]) if options["action"] == "add" else self._build(options)
        self.answer(_document(image) | {"packages": image.packages}, image.digest)

    def _add(self, source: str) -> Image:
        from missions.environments.images import add

        return add(source, self.progress)

    def _build(self, options: dict[str, Any]) -> Image:
        from pydantic import ValidationError

        from missions.environments.build import build_image
        from missions.environments.periods import within
        from missions.environments.request import Environment
        from missions.environments.requirement_files import read_own

        files = [read_own(path, self.progress) for path in options["requirement"]]
        listed = [str(requirement) for file in files for requirement in file.requirements]
        fields = {name: options[name] for name in ("base", "python", "as_of", "compiler")}
        for file in files:
            fields["python"] = fields["python"] or within(file.python or "")
        try:
            request = Environment(requirements=[*listed, *options["packages"]], **fields)
        except ValidationError as error:
            problems = (problem["msg"].removeprefix("Value error, ") for problem in error.errors())
            raise BadInput("\n".join(problems)) from None
        return build_image(request, self.progress)

    def _list(self) -> None:
        images = list(Image.objects.defer("packages").order_by("-created_at"))
        lines = [
            f"{i.digest}  {i.platform}  {filesizeformat(i.size):>9}  {i.label}" for i in images
        ]
        empty = "No images yet. Use `forge image build` or `forge image add`."
        self.answer({"images": list(map(_document, images))}, "\n".join(lines) or empty)
