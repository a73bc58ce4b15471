"""Replaces one passage of a file, changing no byte outside it. Pure."""

import re
from bisect import bisect_left
from typing import NamedTuple

from covey_agents.workspace.matching import UNREADABLE, Lines, Match, aligned, find_matches
from covey_agents.workspace.text import Encoding, clip, is_legacy, numbered
from covey_protocol.errors import Code, CoveyError

MARK = "\ufeff"
LINE_END = re.compile(r"\r?\n")
MAX_NEAREST_LINES = 20


class Edited(NamedTuple):
    data: bytes
    line: int
    """Where the first replacement starts."""
    replacements: int
    exact: bool


def edit(data: bytes, old: str, new: str, *, replace_all: bool = False) -> Edited:
    """Raises `not_found` or `ambiguous` unless `old` names one place, or any with `replace_all`."""
    encoding = Encoding.of(data)
    raw = _decode(encoding, data)
    if old.startswith(MARK) and old not in raw:
        old, new = old[1:], new.removeprefix(MARK)
    if encoding.mark and raw.startswith(old):
        new = new.removeprefix(MARK)
    if not raw:
        return _fill(encoding, old, new)
    if not old:
        raise CoveyError(
            Code.AMBIGUOUS, "`old` is empty: quote the text to replace, or use write_file"
        )
    if "\n" not in raw and (raw.endswith("\r") or ("\r" in raw and "\n" in old)):
        old, new = LINE_END.sub("\r", old), LINE_END.sub("\r", new)  # Its lines end in a bare CR.
    if old.endswith("\r") and old + "\n" in raw:
        old, new = old[:-1], new.removesuffix("\r")
    text, old = raw.replace("\r\n", "\n"), old.replace("\r\n", "\n")
    # With no line ending in the file to follow, the replacement's own are as good as any.
    new = new.replace("\r\n", "\n") if "\n" in raw else new
    legacy = is_legacy(data)
    if legacy and old not in text and not old.replace(UNREADABLE, "").isascii():
        raise CoveyError(Code.INVALID_INPUT, "the file is not UTF-8: quote only ASCII in `old`")
    if replace_all and old in text:
        matches = [Match(m.start(), m.end(), new) for m in re.finditer(re.escape(old), text)]
    else:
        matches = [_only(find_matches(text, old, new), text, old)]
    first = matches[0]
    if legacy:
        _check_legacy(text, matches)
    edited = encoding.encode(_splice(raw, matches))
    return Edited(edited, text.count("\n", 0, first.start) + 1, len(matches), first.exact)


def _decode(encoding: Encoding, data: bytes) -> str:
    """Text that encodes back to exactly these bytes."""
    try:
        text = encoding.decode(data, "surrogateescape" if encoding.name == "utf-8" else "strict")
    except UnicodeDecodeError:
        raise CoveyError(Code.INVALID_INPUT, f"the file is not valid {encoding.name}") from None
    if text.count("\0") > len(text) // 3 + 1:
        raise CoveyError(Code.INVALID_INPUT, "the file is binary, or UTF-16 without a mark")
    return text


def _check_legacy(text: str, matches: list[Match]) -> None:
    """In an encoding that is not known, only ASCII has a known spelling."""
    for start, end, replacement, _ in matches:
        kept = text[start:end].split("\n")
        if any(not line.isascii() and line not in kept for line in replacement.split("\n")):
            raise CoveyError(
                Code.INVALID_INPUT,
                "the file is not UTF-8, so `new` must be ASCII: quote less, use an escape, "
                "or convert the file with iconv",
            )
        # In Shift-JIS, GBK and Big5, a character's second byte may look like ASCII.
        if not text[max(start - 1, 0) : start].isascii() and text[start] >= "0":
            raise CoveyError(
                Code.INVALID_INPUT,
                "the file is not UTF-8, and `old` may start inside a character: start it later",
            )


def _fill(encoding: Encoding, old: str, new: str) -> Edited:
    if old:
        raise CoveyError(Code.NOT_FOUND, "the file is empty: use write_file")
    return Edited(encoding.encode(new), 1, 1, True)


def _only(matches: list[Match], text: str, old: str) -> Match:
    if len(matches) == 1:
        return matches[0]
    if not matches:
        raise _miss(text, old)
    lines = sorted({text.count("\n", 0, match.start) + 1 for match in matches})
    way_out = ", or set replace_all" if matches[0].exact else ""
    raise CoveyError(
        Code.AMBIGUOUS,
        f"`old` matches more than once (line {', '.join(map(str, lines))}): "
        f"quote more of the lines around it{way_out}",
        {"lines": lines},
    )


def _miss(text: str, old: str) -> CoveyError:
    lines = Lines(text.encode(errors="surrogateescape").decode(errors="replace"))
    first = lines.nearest(old)
    if first is None:
        return CoveyError(Code.NOT_FOUND, "`old` is not in the file, nor anything like it: read it")
    count = min(old.count("\n") + 3, MAX_NEAREST_LINES)
    first = max(first - 1, 0)
    passage = enumerate(lines.lines[first : first + count], first + 1)
    nearest = "\n".join(numbered(clip(line, 200), number) for number, line in passage)
    advice = (
        f"quote no {UNREADABLE} in a line that changes" if UNREADABLE in old else "copy it exactly"
    )
    message = f"`old` is not in the file; {advice}. The nearest lines are:\n{nearest}"
    return CoveyError(Code.NOT_FOUND, message, {"line": first + 1})


def _splice(raw: str, matches: list[Match]) -> str:
    """Matches are placed in the text without its CRs; they go back among the CRs here."""
    dropped = [found.start() - n for n, found in enumerate(re.finditer("\r\n", raw))]
    breaks = [found.start() for found in re.finditer("\n", raw)] if dropped else []
    pieces, done = [], 0
    for match in matches:
        start, end = (at + bisect_left(dropped, at) for at in (match.start, match.end))
        replacement = match.replacement
        if dropped:
            # The ending of the line where the match stops, or of the one before the last line.
            own = breaks[min(bisect_left(breaks, max(end - 1, start)), len(breaks) - 1)]
            usual = "\r\n" if raw[own - 1 : own] == "\r" else "\n"
            replacement = _with_endings(replacement, raw[start:end], usual)
        pieces += [raw[done:start], replacement]
        done = end
    return "".join([*pieces, raw[done:]])


def _with_endings(new: str, replaced: str, usual: str) -> str:
    """Each new line ends as the line that it keeps or replaces did."""
    endings = [*LINE_END.findall(replaced), usual]
    if len(set(endings)) == 1:
        return new.replace("\n", usual)
    *lines, last = new.split("\n")
    kept = aligned(LINE_END.split(replaced), [*lines, last])
    ended, place = [], -1
    for n, line in enumerate(lines):
        place = kept.get(n, min(place + 1, len(endings) - 1))
        ended.append(line + endings[place])
    return "".join([*ended, last])
