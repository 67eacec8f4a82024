import re

from django import template
from django.utils.safestring import SafeString, mark_safe

register = template.Library()


@register.filter
def md(value: object) -> SafeString:
    """Text that stays text in Markdown, a table's cell included."""
    one_line = " ".join(str(value).split())
    return mark_safe(re.sub(r"[\\`*_\[\]<>|&~$@#!]|:(?=//)|(?<=www)\.", r"\\\g<0>", one_line))


@register.filter
def md_block(text: str) -> SafeString:
    """An indented code block, which no text inside it can close."""
    return mark_safe("\n".join(f"    {line}" for line in text.splitlines()))
