"""Read without GNU gettext, which only those who change the catalogue need."""

import ast
import gettext
import re
from collections import ChainMap

from django.conf import settings
from django.utils.translation import templatize

ROOT = settings.BASE_DIR
OURS = ROOT / "forge_site/locale"
CATALOGUE = "zh_Hans/LC_MESSAGES/django"
_CALL = re.compile(r"""\b(?:n?gettext|_)\((u?'(?:[^'\\]|\\.)*'|u?"(?:[^"\\]|\\.)*")""")
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?s")


def marked_strings():
    for path in ROOT.glob("templates/**/*.html"):
        if "studio" not in path.relative_to(ROOT).parts:
            yield from map(ast.literal_eval, _CALL.findall(templatize(path.read_text())))
    for path in (*ROOT.glob("forge_site/**/*.py"), *ROOT.glob("missions/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("_", "gettext"):
                yield ast.literal_eval(node.args[0])


def compiled(folder=OURS):
    with (folder / f"{CATALOGUE}.mo").open("rb") as file:
        entries = gettext.GNUTranslations(file)._catalog
    return {key[0] if isinstance(key, tuple) else key: text for key, text in entries.items() if key}


def test_every_string_is_translated_with_its_placeholders():
    marked, chinese = set(marked_strings()), ChainMap(*map(compiled, settings.LOCALE_PATHS))
    assert marked - chinese.keys() == set()
    assert compiled().keys() - marked == set()
    for english in marked:
        found = (sorted(_PLACEHOLDER.findall(text)) for text in (english, chinese[english]))
        assert next(found) == next(found), english


def test_the_compiled_catalogue_is_that_of_its_source():
    text = re.sub(r'"\n"', "", (OURS / f"{CATALOGUE}.po").read_text())
    pairs = re.findall(r'^msgid (".+")\n(?:msgid_plural.*\n)?msgstr\S* (".*")', text, re.MULTILINE)
    assert {ast.literal_eval(a): ast.literal_eval(b) for a, b in pairs} == compiled()
