"""An answer's language, and the words that code adds to it."""

from studio.citations.words import STOP_WORDS, language

_WORDS = {
    "unverified": (
        "This answer is unverified: fewer than two pages were read and quoted.",
        "此回答未经核实（unverified）：读到并引用的页面少于两个。",
    ),
    "uncited": ("This answer cites no source.", "此回答没有引用任何来源。"),
    "partly cited": (
        "Sentences that cite nothing, and so were not checked: {count}.",
        "有 {count} 句没有引用来源，因此未经核查。",
    ),
    "unchecked": (
        "This answer is not fact-checked: no reviewer has judged it.",
        "此回答未经事实核查（not fact-checked）：没有审稿人审阅。",
    ),
    "part unchecked": (
        "Part of this answer is not fact-checked: the reviewer did not judge every cited sentence.",
        "此回答有一部分未经事实核查（not fact-checked）：审稿人没有审阅全部带引用的句子。",
    ),
    "unsupported": (
        "Sentences marked as unsupported by their sources: {count}.",
        "有 {count} 句没有得到来源支持（unsupported），已在文中标出。",
    ),
    "mark": ("unsupported", "来源不支持 unsupported"),
    "warning": ("Warning:", "警告："),
    "objections": ("Unsupported sentences", "没有得到支持的句子"),
    "references": ("References", "参考文献"),
    "abstract": ("abstract only", "仅摘要"),
    "file": ("your file", "你的文件"),
}
_LATIN = {"english", "german", "french", "spanish", "portuguese", "italian", "dutch"}


def words_for(text: str) -> dict[str, str]:
    chinese = language(text) == "chinese"
    return {name: pair[chinese] for name, pair in _WORDS.items()}


def in_wrong_language(question: str, answer: str) -> bool:
    """Compares scripts. A question is too short to tell Spanish from Portuguese by."""
    asked = _script(question)
    # "What does 注意力 mean?" could be answered in either.
    mixed = not question.isascii() and sum(w in STOP_WORDS for w in question.lower().split()) > 1
    return not mixed and asked != _script(answer) and sum(map(str.isalpha, answer)) > 20


def _script(text: str) -> str:
    name = language(text)
    return "latin" if name in _LATIN else "han" if name in ("chinese", "japanese") else name
