from importlib import import_module

from django.apps import AppConfig


class StudioConfig(AppConfig):
    name = "studio"

    def import_models(self) -> None:
        super().import_models()
        for part in ("deliveries", "schedules", "spending", "telegram"):
            import_module(f"studio.{part}.models")
