import ast
import gettext
import re

from django.conf import settings
from django.utils.translation import templatize

from tests.pages.studio.reading import address, read, region
from tests.pages.test_translations import _CALL, _PLACEHOLDER

ROOT = settings.BASE_DIR
SOURCES = (
    "studio/pages/*.py",
    "studio/templatetags/*.py",
    "studio/teams/stored.py",
    "studio/proposals/form.py",
)


def marked_strings():
    for path in ROOT.glob("templates/studio/*.html"):
        yield from map(ast.literal_eval, _CALL.findall(templatize(path.read_text())))
    for path in (path for pattern in SOURCES for path in ROOT.glob(pattern)):
        yield from map(ast.literal_eval, re.findall(r'\b_\(\s*("[^"]+")', path.read_text()))


def test_every_string_is_in_the_compiled_catalogue_with_its_placeholders():
    chinese = gettext.translation("django", ROOT / "studio/locale", ["zh_Hans"])._catalog
    for english in marked_strings():
        translated = chinese.get(english) or chinese[english, 0]
        assert sorted(_PLACEHOLDER.findall(english)) == sorted(_PLACEHOLDER.findall(translated))


def test_a_run_reads_in_chinese_and_stays_marked_unverified(visitor, world):
    world.ask()
    visitor.cookies[settings.LANGUAGE_COOKIE_NAME] = "zh-hans"
    page = read(visitor, address(world.run))
    assert "每个阶段都已完成" in region(page, "standing")
    assert "未经验证" in region(page, "answer")
