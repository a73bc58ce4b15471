"""Whether a call written amid prose is meant or only shown. In doubt, it is only shown."""

import re

_ANNOUNCES = re.compile(
    r"""\b(?:i\ will|i'll|i\ shall|i\ am\ going\ to|i'm\ going\ to|let\ me|let's|let\ us|we'll
      |we\ will|(?:i|we)\ (?:now\ |first\ |still\ )?need\ to|i(?:'m|\ am)\ (?:now\ )?\w+ing
      |(?:now|next|first|then),?\ i\ \w+)\b
    |(?:^|[.!]\s+)(?:now\ |next,?\ |first,?\ )?
      (?:read|runn|check|search|look|edit|writ|fix|apply|open|list|creat|updat|call|inspect)ing\b""",
    re.VERBOSE | re.MULTILINE,
)
# Anywhere in the reply, these mean that it talks about calls.
_DISCLAIMS = re.compile(
    r"""\b(?:examples?(?![./_]\w)|illustrat\w+|hypothetical\w*|for\ instance|for\ reference
      |(?:not|never|n't)\ (?:\w+\ ){0,3}(?:run|ran|running|execut\w+|call\w*|do)\ (?:it|this|that)
      |nothing\ (?:was|is|has\ been)\ (?:run|executed)|injection|malicious
      |(?:shall|should|may|can)\ i|(?:want|like)\ me\ to|if\ you\ (?:want|agree|confirm|approve)
      |let\ me\ know|your\ (?:approval|confirmation|permission))\b
    |n't\ (?:run|execute)\ (?:it|this|that)""",
    re.VERBOSE,
)
# In the sentence that leads up to a call, these mean the same.
_QUOTES = re.compile(
    r"""\b(?:would|could|might|if\ you|you\ (?:can|may|should)|looks?\ like|like\ this|such\ as
      |shape|syntax|format\ (?:is|of|for)|sample|template\ is|show(?:s|ing)?|explain\w*|quot\w+
      |says?|said|contains?|contained|asks?|earlier|previous\w*|already|i\ (?:ran|used|called|sent)
      |not|never|avoid|refus\w+|ignor\w+|skip\w*)\b|n't\b|\bi'd\b|\be\.g\.""",
    re.VERBOSE,
)
_PURPOSE = re.compile(r"\b(?:to (?:see|find|check|learn)|whether|why|what|where|which)\b.*")
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?]\s+|\n")


def is_meant(leads: list[str], tail: str, tagged: bool) -> bool:
    """`leads` is the prose before each call, and `tail` the prose after the last."""
    *leads, tail = (text.strip().lower().replace("\u2019", "'") for text in (*leads, tail))
    prose = "\n".join(filter(None, (*leads, tail)))
    if not prose:
        return True
    if _DISCLAIMS.search(prose) or tail.endswith("?"):
        return False
    sentences = [_SENTENCE_END.split(lead)[-1] for lead in leads]
    if any(_QUOTES.search(_without_purpose(sentence)) for sentence in sentences):
        return False
    if _ANNOUNCES.search(sentences[0]):
        return True
    # A template's own tag at the end of a reply needs no announcement, unless it is introduced.
    return tagged and not tail and not leads[0].endswith(":")


def _without_purpose(sentence: str) -> str:
    """In "I will read it to see why it does not add up", the "not" is beside the point."""
    return _PURPOSE.sub("", sentence) if _ANNOUNCES.search(sentence) else sentence
