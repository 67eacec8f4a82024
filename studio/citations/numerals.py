"""Numbers as they are written: digits with separators, English words, Chinese numerals."""

import re
from decimal import Decimal

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_SMALL_ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
    "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_CARDINALS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)
}
ORDINALS = {word: value for value, word in enumerate(_SMALL_ORDINALS.split())} | {
    word[:-1] + "ieth": 10 * tens for tens, word in enumerate(_TENS.split(), 2)
}
_HAN_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {
    "〇": 0,
    "两": 2,
}
_VALUES = _CARDINALS | ORDINALS | _HAN_DIGITS
SCALES = {
    "dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6,
    "crore": 10**7, "billion": 10**9, "trillion": 10**12,
    "十": 10, "百": 100, "千": 10**3, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8,
}  # fmt: skip

SCALE_WORD = "|".join(word for word in SCALES if word.isascii())
_UNIT = "|".join(_SMALL.split()[1:10] + _SMALL_ORDINALS.split()[1:10])
_BELOW_100 = (
    rf"(?:(?:{_TENS.replace(' ', '|')})[ -](?:{_UNIT})|{'|'.join(_CARDINALS | ORDINALS)})\b"
)
ENGLISH = (
    rf"\b(?:{_BELOW_100}|a(?= (?:{SCALE_WORD})\b))"
    rf"(?:[ -](?:{SCALE_WORD})\b(?:(?: and)? {_BELOW_100})?){{0,6}}"
)
CHINESE = (
    "[零〇一二两三四五六七八九十][零〇一二两三四五六七八九十百千万萬亿億]{0,20}"
    "(?:点[零一二三四五六七八九]{1,6}[万亿]{0,2})?"
)
DIGITS = (
    r"\d{1,3}(?:\.\d{3}){1,6},\d{1,9}(?!\d)"  # 1.234,5
    r"|\d{1,3}(?:,\d\d){0,4}(?:[,'’]\d{3}){1,9}(?!\d)(?:\.\d{1,30})?"
    r"|\d{1,3}(?: \d{3}){1,4}(?![\d%]|[.,]\d)"
    r"|\d{1,30}(?:\.\d{1,30}){2,6}"  # 1.234.567, or a version
    r"|(?<!\d,)\d{1,3},\d\d?(?!\d|[.,]\d)"  # 3,5
    r"|\d{1,30}(?:[.·]\d{1,30})?|(?<![\w.)\]])\.\d{1,30}"
)


def read_digits(written: str) -> list[Decimal]:
    """Every value that the digits may stand for, likeliest first, with their decimals kept."""
    if re.fullmatch(r"\d{1,3}(\.\d{3})+,\d+|\d{1,3}(\.\d{3}){2,}", written):
        return [Decimal(written.replace(".", "").replace(",", "."))]
    if re.fullmatch(r"\d+,\d\d?", written):
        return [Decimal(written.replace(",", ".")), *map(Decimal, written.split(","))]
    if written.count(".") > 1:
        return []
    value = Decimal(re.sub(r"[^\d.]", "", written.replace("·", ".")))
    # "12 345" may be two cells of a table.
    return [value, *map(Decimal, written.split(" "))] if " " in written else [value]


def read_words(written: str) -> Decimal:
    """The value of a match of ENGLISH or CHINESE."""
    whole, _, decimals = written.lower().partition("点")
    if decimals:
        digits = "".join(str(_HAN_DIGITS[sign]) for sign in decimals if sign in _HAN_DIGITS)
        return scaled(read_words(whole) + Decimal(f".{digits}"), decimals)
    if all(sign in _HAN_DIGITS for sign in whole):  # 二〇二四
        return Decimal("".join(str(_HAN_DIGITS[sign]) for sign in whole))
    signs = re.findall(r"[a-z]+|\w", whole)
    parts: list[int] = []
    for sign in signs:
        if scale := SCALES.get(sign):
            smaller = 0
            while parts and parts[-1] < scale:
                smaller += parts.pop()
            parts.append((smaller or 1) * scale)
        elif sign in _VALUES:
            parts.append(_VALUES[sign])
    if signs[-1] in _HAN_DIGITS and signs[-2] in SCALES:  # 三万五 is 35,000.
        parts[-1] *= SCALES[signs[-2]] // 10
    return Decimal(sum(parts))


def scaled(value: Decimal, scales: str) -> Decimal:
    """Keeps the precision: 3.2 million is 3.2E+6, whose last digit is worth 100,000."""
    for sign in re.findall(r"[a-z]+|\w", scales.lower()):
        value *= Decimal(SCALES.get(sign, 1)).normalize()
    return value
