import re

MAX_LINKS = 3
_REPOSITORY = re.compile(
    r"(?<![\w.-])(?:www\.)?((?:github\.com|gitlab\.com|bitbucket\.org|codeberg\.org))"
    r"/\s?([\w.-]{1,100})/\s?([\w.-]{0,99}\w)",
    re.IGNORECASE | re.ASCII,
)
_OFFERED = re.compile(r"\b(code|implementation|available|released?|reproduc\w+)\b", re.IGNORECASE)


def code_links(text: str) -> list[str]:
    """Repositories that a text names. One offered as its code comes before one that it cites."""
    found = sorted(
        _REPOSITORY.finditer(text),
        key=lambda link: not _OFFERED.search(text, max(link.start() - 80, 0), link.start()),
    )
    links = (f"https://{m[1].lower()}/{m[2]}/{m[3].removesuffix('.git')}" for m in found)
    return list(dict.fromkeys(links))[:MAX_LINKS]
