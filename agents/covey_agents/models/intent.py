"""Whether a call written amid prose is meant or only shown.

It is meant only if the prose announces the action and nothing around it says otherwise.
"""

import re
from enum import Enum, auto


class Intent(Enum):
    MEANT = auto()
    SHOWN = auto()
    UNCLEAR = auto()
    """Nothing runs, and the model is asked which it was."""


_ACTIONS = r"""read|re-?read|open|look|take\ a|check|inspect|examine|review|see|view|investigate
    |analy[sz]e|understand|explore|search|grep|find|locate|list|get|fetch|run|re-?run|execute|test|verify|confirm|try
    |edit|fix|correct|patch|apply|change|modify|update|write|rewrite|create|add|implement|make
    |remove|delete|clean|replace|rename|move|install|build|start|begin|proceed|use|call|do"""
_DOING = r"""(?:read|open|look|check|inspect|search|list|runn|test|edit|fix|apply|updat|writ|creat
    |add|remov|replac|call)ing"""
_ANNOUNCES = re.compile(
    rf"""\b(?:(?:i|we)(?:'ll|\ will|\ shall|\ should|\ must|(?:\ \w+)?\ (?:need|have|want)\ to)
          |i(?:'m|\ am)\ going\ to|let\ me|let's|let\ us|(?:now|next|first|then),?\ i)
        (?:\ (?:now|first|then|also|just|quickly|need\ to|go\ ahead\ and))*\ (?:{_ACTIONS})\b
    |\bi(?:'m|\ am)\ (?:now\ )?{_DOING}\b|\bi\ need\ the\ (?:file|code|source)
    # "Running the tests", but not "Running a command takes this form".
    |^(?:\w+,\ |now\ |next\ |first\ )?{_DOING}\b
        (?!.*(?:,|\b(?:is|are|\w+s\ (?:the|this|a|first))\b))
    """,
    re.VERBOSE,
)
_PROMISES = re.compile(
    rf"""\b(?:i'll|i\ will|i(?:'m|\ am)\ going\ to|i\ need\ to|let\ me|let's)
    (?:\ (?:now|first|then|also|just|quickly|go\ ahead\ and))*\ (?:{_ACTIONS})\b""",
    re.VERBOSE,
)
_LEADS_IN = re.compile(
    r"(?:[\s.,!]*(?:sure|ok|okay|alright|and|then|next|also|now|finally|action|tool.call)\b)*[\s.,:!]*"
)
_LOOKS_AHEAD = re.compile(
    r"(?:then|next|after|afterwards|once|when|waiting|(?:this|that|it) (?:will|should)"
    r"|(?:i|we)(?:'ll| will| can then)|let's see)\b"
)
_RETRACTS = re.compile(r"\b(?:actually|wait|scratch|never mind|instead|second thought|no|not)\b")
# Anywhere in the reply, these mean that it talks about calls.
_DISCLAIMS = re.compile(
    r"""\b(?:examples?(?![./_]\w)|illustrat\w+|hypothetical\w*|for\ instance|for\ reference
      |(?:not|never|n't)\ (?:\w+\ ){0,3}(?:run|ran|running|execut\w+|call\w*|do)\ (?:it|this|that)
      |nothing\ (?:was|is|has\ been)\ (?:run|executed)|injection|malicious
      |(?:shall|should|may|can)\ i|(?:want|like)\ me\ to|let\ me\ know
      |(?:if|once|until|when|after)\ you\b|your\ (?:approval|confirmation|permission))\b
    |n't\ (?:run|execute)\ (?:it|this|that)""",
    re.VERBOSE,
)
# In the sentence that leads up to a call, these mean the same.
_QUOTES = re.compile(
    r"""\b(?:would|could|might|if|unless|later|next\ time|(?<!for\ )you|yourself
      |looks?\ like|like\ this|such\ as|shape|syntax|format\ (?:is|of|for)|sample|template\ is
      |show(?:s|ing)?|explain\w*|quot\w+|says?|said|contains?|contained|asks?|tells?|sent|earlier
      |previous\w*|already|(?:is|are)\ written|i\ (?:ran|used|called|found)
      |not|never|avoid|refus\w+|ignor\w+|skip\w*)\b
    |n't\b|\bi'd\b|\be\.g\.""",
    re.VERBOSE,
)
# Without an announcement, these point at the call as a piece of text.
_POINTS_AT = re.compile(r":\Z|\b(?:this|these|here|follow\w+|below|calls?|tags?|was|were)\b")
# With one, these leave it open whether the call is the action or its subject.
_ABOUT_TEXT = re.compile(
    r"\b(?:request|payload|json|fixture|case|entry|expected|this (?:as|to|content))\b.*:\Z"
)
_PURPOSE = re.compile(
    r"\b(?:to (?:see|find|check|learn)|(?:check|see) if|whether|why|what|where|which)\b.*"
)
_REASON = re.compile(r"\A.*\bso\b")
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?]\s+|\n")


def intent_of(leads: list[str], tail: str, tagged: bool) -> Intent:
    """`leads` is the prose before each call, and `tail` the prose after the last."""
    *leads, tail = map(_plain, (*leads, tail))
    prose = "\n".join(filter(None, (*leads, tail)))
    if not prose:
        return Intent.MEANT
    if _DISCLAIMS.search(prose) or (tail and not _looks_ahead(tail)):
        return Intent.SHOWN
    intents = set(map(_introduced, leads))
    if intents == {Intent.MEANT}:
        return Intent.MEANT
    plausible = Intent.SHOWN not in intents and (tagged or _ANNOUNCES.search(leads[0]))
    return Intent.UNCLEAR if plausible else Intent.SHOWN


def promises_in(prose: str) -> list[bool]:
    """For each sentence, whether it promises an action, with no condition."""
    return [
        bool(_PROMISES.search(each))
        and not (_DISCLAIMS.search(each) or _QUOTES.search(_action(each)))
        for each in _SENTENCE_END.split(_plain(prose))
    ]


def _plain(prose: str) -> str:
    return prose.strip().lower().replace("\u2019", "'")


def _action(sentence: str) -> str:
    """In "It does not add up, so I will read it to see why not", neither "not" is the point."""
    return _PURPOSE.sub("", _REASON.sub("", sentence))


def _looks_ahead(tail: str) -> bool:
    return bool(_LOOKS_AHEAD.match(tail)) and not _RETRACTS.search(tail) and tail[-1] != "?"


def _introduced(lead: str) -> Intent:
    sentences = [each for each in _SENTENCE_END.split(lead) if not _LEADS_IN.fullmatch(each)]
    if not sentences:
        return Intent.MEANT
    sentence = sentences[-1]
    if not _ANNOUNCES.search(sentence):
        shown = _QUOTES.search(sentence) or _POINTS_AT.search(sentence)
        return Intent.SHOWN if shown else Intent.UNCLEAR
    action = _action(sentence)
    if _QUOTES.search(action):
        return Intent.SHOWN
    return Intent.UNCLEAR if _ABOUT_TEXT.search(action) else Intent.MEANT
