"""Catches a figure that the source has, but in another unit: 60 metres for 60 centimetres."""

import re
from collections.abc import Sequence

from studio.citations.figures import Figure
from studio.citations.values import agree

# Each line is one unit's spellings. A lone "m" may be metres, miles or millions, so it is unknown.
_UNITS = """
nanomet(?:er|re)s? nm 纳米
micromet(?:er|re)s? microns? [µμ]m 微米
millimet(?:er|re)s? mm 毫米
centimet(?:er|re)s? cm 厘米
kilomet(?:er|re)s? km 公里 千米
met(?:er|re)s? 米
inch(?:es)? 英寸
feet foot ft 英尺
miles? 英里
micrograms? [µμ]g mcg 微克
milligrams? mg 毫克
kilograms? kilos? kg 公斤 千克
grams? g 克
tonnes? tons? 吨
millilit(?:er|re)s? ml 毫升
lit(?:er|re)s?
kilobytes? ki?b
megabytes? mi?b
gigabytes? gi?b
terabytes? ti?b
kilowatts? kwh? 千瓦
megawatts? mwh? 兆瓦
gigawatts? gwh? 吉瓦
terawatts? twh? 太瓦
milliseconds? ms 毫秒
seconds? secs? 秒
minutes? mins? 分钟
hours? hrs? 小时
days? 天
weeks? 周
months? 个月
years? 年
°.?c degrees.celsius 摄氏度
°.?f degrees.fahrenheit 华氏度
[$] dollars? usd 美元
€ euros? eur 欧元
£ gbp 英镑
""".strip().splitlines()
_UNIT = re.compile(
    "[ -]?(?:" + "|".join(f"({'|'.join(unit.split())})" for unit in _UNITS) + ")(?![a-z])",
    re.IGNORECASE,
)
_PER = re.compile(r" ?(?:/|per |an? |each |every )", re.IGNORECASE)
_POINTS = re.compile(r"percentage points?|个百分点", re.IGNORECASE)
_SECOND_WORD = re.compile(" points?")

Measure = tuple[int | None, int | None]  # the unit, and what it is per; None where unknown


def measure(text: str, figure: Figure) -> Measure:
    start, end = figure.span
    if figure.kind == "percent":
        return -1 - bool(_POINTS.search(text, start, end + 7)), None
    if figure.kind != "number":
        return None, None
    after = _UNIT.match(text, end)
    before = _UNIT.match(text, start - 1) if text[start - 1 : start] in ("$", "€", "£") else None
    per = _PER.match(text, after.end() if after else end)
    period = per and _UNIT.match(text, per.end())
    unit = before or after
    return unit and unit.lastindex, period.lastindex if period else None


def other_unit(
    claim: str, claimed: Figure, evidence: str, stated: Sequence[Figure]
) -> Figure | None:
    """The source's figure, if it has the claimed value only ever with another unit."""
    ours = measure(claim, claimed)
    equal = [figure for figure in stated if agree(claimed, figure)]
    differing = all(
        any(a and b and a != b for a, b in zip(ours, measure(evidence, figure), strict=True))
        for figure in equal
    )
    return equal[0] if equal and differing else None


def with_unit(text: str, figure: Figure) -> str:
    start, end = figure.span
    for pattern in (_SECOND_WORD, _UNIT, _PER, _UNIT):
        found = pattern.match(text, end)
        end = found.end() if found else end
    return text[start - (text[start - 1 : start] in ("$", "€", "£")) : end].strip()
