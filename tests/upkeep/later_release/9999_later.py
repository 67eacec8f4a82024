import pkgutil

from django.db import migrations, models

from missions import migrations as today


def fill(apps, _):
    apps.get_model("missions", "InputFile").objects.update(short=models.F("sha256"))


class Migration(migrations.Migration):
    dependencies = [("missions", max(found.name for found in pkgutil.iter_modules(today.__path__)))]
    operations = [
        migrations.AddField("InputFile", "short", models.TextField(null=True)),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
