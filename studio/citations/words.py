"""What a word is: for budgets, for search, and for telling languages apart."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import chain

import Stemmer

# Han and kana, which are written without spaces.
HAN = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"

# Two Chinese characters count as a word. So do 40 letters, or one blob would fit any budget.
WORD = re.compile(rf"[{HAN}]{{1,2}}|[^\s{HAN}]{{1,40}}")
TOKEN = re.compile(rf"[{HAN}]+|\d+(?:[.,]\d+)+|[^\W_{HAN}]+")
_HAN = re.compile(f"[{HAN}]")
_ACCENTS = re.compile("[\u0300-\u036f\u00ad]")

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about above after again against all along also although am among an and another any
        are around as at be because been before being below between both but by can could d did do
        does doing down during each either for from further had has have having he her here hers
        herself him himself his how however i if in into is it its itself just ll m may me might
        more most much must my neither no nor not of off on once one only onto or other our out over
        own per re s same shall she should since so some such t than that the their them themselves
        then there these they this those though through throughout thus to too toward towards under
        until up upon us ve very via was we were what when where whereas whether which while who
        whom whose why will with within without would yet you your""",
    )
)

_FUNCTION_WORDS = {
    "english": "the of and to is that for with was are by it from as at his has in a an on",
    "german": "der das und ist von mit den nicht ein eine im auf für wurde dem zu sich bei",
    "french": "le les des et est une du dans pour qui sur au avec été par la de que en",
    "spanish": "el los las y es una del por con para fue se su la de que en",
    "portuguese": "os não uma da em com para foi dos pelo é de que",
    "italian": "il di che è della per una con gli nel sono la del",
    "dutch": "het een van dat op niet zijn voor werd de en",
}
_KANA = re.compile("[\u3040-\u30ff]")


def count_words(text: str) -> int:
    return len(WORD.findall(text))


def is_han(token: str) -> bool:
    return _HAN.match(token) is not None


def plain(text: str) -> str:
    """Without accents, ligatures or full-width forms."""
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text))


@lru_cache(maxsize=100_000)
def token_terms(token: str) -> tuple[str, ...]:
    """A word's stem, the overlapping pairs in a run of Chinese, or nothing for a stop word."""
    if is_han(token):
        return tuple(token[i : i + 2] for i in range(max(len(token) - 1, 1)))
    word = token.casefold().replace(",", "")
    return () if word in STOP_WORDS else (stem(word),)


def stem(word: str) -> str:
    # A stemmer must not be shared between threads, and one without a cache is cheap to make.
    return Stemmer.Stemmer("english", 0).stemWord(word)


def terms(text: str) -> list[str]:
    return list(chain.from_iterable(map(token_terms, TOKEN.findall(plain(text)))))


def tokens(text: str) -> list[str]:
    """As `terms`, but with the stop words, for comparing the order of words."""
    found = TOKEN.findall(plain(text).casefold())
    return [term for token in found for term in token_terms(token) or [token]]


@lru_cache(maxsize=64)
def language(text: str) -> str:
    """Good only for asking whether two texts can be compared word by word."""
    counts = Counter(filter(str.isalpha, TOKEN.findall(_HAN.sub(" ", text.casefold()))))
    han = len(_HAN.findall(text))
    # Chinese technical writing is full of English names, so a modest share decides.
    if han > counts.total() / 2:
        return "japanese" if len(_KANA.findall(text)) > han / 10 else "chinese"
    initials = Counter(word[0] for word in counts.elements())
    scripts: Counter[str] = Counter()
    for letter, times in initials.items():
        scripts[unicodedata.name(letter, "?").split()[0]] += times
    if scripts and (script := scripts.most_common(1)[0][0]) != "LATIN":
        return script.lower()
    hits = {name: sum(counts[w] for w in known.split()) for name, known in _FUNCTION_WORDS.items()}
    hits["english"] += 1  # One "de" or "von" in a name is no evidence.
    return max(hits, key=lambda name: hits[name])
