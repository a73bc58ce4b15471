"""Makes a shell variable expand as one piece of text, wherever in a command it stands."""

import re
from collections.abc import Mapping

MARKS = re.compile(r"""\$\(|\$\{|<<+|[\\'"()#]""")
HERE_DOCUMENT = re.compile(
    r"""(<<-?[ \t]*)(['"\\]?)([\w.-]+)['"]?([^\n]*\n)(.*?)^(\t*\3)$""", re.DOTALL | re.MULTILINE
)
CLOSING = {"$(": ")", "(": ")", '"': '"', "'": "'"}


def expand_in_shell(command: str, placeholder: re.Pattern[str], names: Mapping[str, str]) -> str:
    """Replaces each `${...}` placeholder whose first group is a key of `names` by that variable."""
    pieces, closers, at = [], [""], 0
    while found := MARKS.search(command, at):
        mark, start, end = found[0], found.start(), found.end()
        quote, text = closers[-1].strip(")"), None
        if (used := placeholder.match(command, start)) and used[1] in names:
            value, end = "${" + names[used[1]] + "}", used.end()
            text = value if quote == '"' else f'{quote}"{value}"{quote}'
        elif mark == closers[-1]:
            closers.pop()
        elif quote == "'":
            pass
        elif mark == "\\":
            end += 1
        elif mark == "$(" or (mark in CLOSING and not quote):
            closers.append(CLOSING[mark])
        elif mark == "#" and not quote and command[start - 1 : start] in " \t\n;":
            end = len(command) if (stop := command.find("\n", start)) < 0 else stop
        elif mark == "<<" and not quote and (here := HERE_DOCUMENT.match(command, start)):
            text, end = _here_document(here, placeholder, names), here.end()
        pieces += [command[at:start], command[start:end] if text is None else text]
        at = end
    return "".join([*pieces, command[at:]])


def _here_document(
    here: re.Match[str], placeholder: re.Pattern[str], names: Mapping[str, str]
) -> str:
    """A quoted one expands nothing, so it becomes a plain one whose own text is escaped."""
    operator, quoted, word, rest, body, last = here.groups()

    def replace(found: re.Match[str]) -> str:
        if found[1] in names:
            return "${" + names[found[1]] + "}"
        return "\\" + found[0] if quoted else found[0]

    special = r"[\\$`]" if quoted else r"\\."
    body = re.sub(f"{placeholder.pattern}|{special}", replace, body)
    return operator + word + expand_in_shell(rest, placeholder, names) + body + last
