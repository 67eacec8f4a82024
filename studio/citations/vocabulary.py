"""The word lists behind the objections to wording."""

import re

from studio.citations.words import terms

_REPORTING = """
    according analysis argue article author claim conclude confirm data demonstrate describe
    estimate evidence examine experiment explain find finding found highlight indicate literature
    mention note observe paper point propose report research researcher result reveal review said
    say show shown source state study suggest team told work write wrote
"""
_LINKING = """
    actually addition additionally alone already alongside altogether approximately average compare
    comparison consequently contrast conversely currently despite due earlier especially essentially
    even eventually example finally furthermore generally hence importantly include indeed instance
    instead largely later like likely likewise mainly meanwhile moreover mostly nearly almost
    necessarily nevertheless notably now often overall particularly previously primarily rather
    relatively respectively roughly similarly simply specifically still subsequently thereby
    therefore together total typically ultimately unlike usually versus well across beyond
"""
_LIGHT = """
    able achieve allow appear apply associate attain available base became become began begin bring
    brought call came carry cause come conduct consider consist contain continue cover create depend
    effect enable ensure face gave get give given go got help hold impact involve keep kept know
    known lead led let made make mean need obtain occur offer perform produce provide put reach
    receive rely remain represent require see seem seen serve set take taken tend took turn use went
    yield
"""
_VAGUE = """
    advantage amount approach area aspect benefit case certain common considerable different every
    factor few form important issue key kind level little lot main major many method multiple number
    part people possible process range role several significant single substantial system technique
    term thing time type various way
"""
# Capitals that are no names.
_ACRONYMS = "AI API CEO CPU DNA EV GDP GPU ID IT LLM ML NLP PC PhD RCT TV"

REPORTING = frozenset(terms(_REPORTING))
# Words that a faithful paraphrase adds, drops or exchanges freely.
FILLERS = frozenset(terms(_REPORTING + _LINKING + _LIGHT + _VAGUE + _ACRONYMS))

HAN_FILLERS = frozenset(
    "的了着过是在和与及或并而且但也都就还又更最很被把对从向于为以由其之这那该此些个项种一有所等中上下"
    "可能会将已到得地们它他她研究表明显示发现指出认根据"
)

NEGATION = re.compile(
    r"\b(?:not(?! (?:only|just|until|least)\b)|no(?!\.? ?\d| (?:more|less|fewer|later) than| doubt)"
    r"|never|neither|nor|none|cannot|without|\w+n['’]t|(?:fail(?:s|ed|ing)?|unable) to)\b(?!-)"
    r"|不(?![仅但同断过少久足到超低管论错])(?:能够?|会|可以)?"
    r"|没有?|[未無无](?![来论线人数])[能法]?|并非",
    re.IGNORECASE,
)
# A clause with one of these may say "not" in other words, so nothing is concluded from it.
NEGATIVE_IN_SENSE = re.compile(
    r"\b(?:lack\w*|absen\w+|fail\w*|refus\w+|den(?:y|ie[sd])|reject\w*|prevent\w*|avoid\w*|ban"
    r"|ban(?:s|ned)|prohibit\w*|eliminat\w+|dispens\w+|stop\w*|ceas\w+"
    r"|(?<=-)free|free of|off|disabl\w+|zero|few|little|rarely"
    r"|hardly|seldom|only|instead|rather|unlike|if|whether|unless|until|yet|nothing|nobody"
    r"|un(?!der|i[tvoqf])\w{4,}|non-?\w+|\w{3,}less)\b|缺乏|缺少|难以|拒绝|禁止|避免|是否|如果",
    re.IGNORECASE,
)

# Names for one place that do not share their first five letters.
ALIASES = [
    "China Chinese", "Italy Italian", "France French", "Spain Spanish", "Poland Polish",
    "Britain British UK", "England English", "Sweden Swedish", "Asia Asian",
    "Netherlands Dutch", "Switzerland Swiss", "Denmark Danish", "Norway Norwegian", "Iran Iranian",
    "Finland Finnish", "Ireland Irish", "Greece Greek", "Turkey Turkish", "Scotland Scottish",
]  # fmt: skip

OPPOSITES = [
    (
        "increase rise rose risen raise grow grew grown higher more greater larger boost climb "
        "增加 增长 上升 提高 提升 升高 高于",
        "decrease fall fell fallen reduce reduction drop decline shrink shrank lower less fewer "
        "smaller cut 减少 下降 降低 下跌 低于",
    ),
    ("better best improve outperform 优于 改善", "worse worst worsen underperform 劣于 恶化"),
    ("highest largest biggest most maximum 最高 最大", "lowest smallest least minimum 最低 最小"),
    ("faster", "slower"),
    ("longer", "shorter"),
    ("stronger", "weaker"),
    ("before", "after"),
    ("positive", "negative"),
    ("win won", "lose lost"),
    ("succeed success 成功", "fail failure 失败"),
    ("accept approve support 支持", "reject oppose 反对"),
]
