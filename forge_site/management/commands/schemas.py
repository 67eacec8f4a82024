import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from evidence.command import ForgeCommand


class Command(ForgeCommand):
    help = "Write the OpenAPI schema and the documents' JSON Schemas into a folder."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path)

    def handle(self, *, folder: Path, **_: Any) -> None:
        from forge_site import schemas

        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"{name}.json" for name in schemas.NAMES]
        for path in paths:
            text = json.dumps(schemas.schema(path.stem), indent=1, ensure_ascii=False)
            path.write_text(text + "\n", encoding="utf-8")
        self.answer({"files": list(map(str, paths))}, "\n".join(map(str, paths)))
