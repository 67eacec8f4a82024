"""Keeps other people's text from turning into Markdown or TeX."""

import re
from urllib.parse import quote as percent_encoded


def web_address(url: str) -> str:
    """Without the signs that could end a link, in Markdown or in TeX."""
    return percent_encoded(url, safe="%/:?#@!$&'()*+,;=~")


def escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))
