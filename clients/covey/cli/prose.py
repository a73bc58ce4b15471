"""A model's Markdown on a terminal."""

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Markdown
from rich.segment import SegmentLines
from rich.syntax import Syntax

from covey import markdown
from covey.cli.output import plain


class _BareCode(CodeBlock):
    """Without a margin, so that it can be copied as it is."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Syntax(str(self.text).rstrip(), self.lexer_name, theme=self.theme, word_wrap=True)


class Prose(Markdown):
    """Links show their address, so that one cannot hide where it leads."""

    elements = Markdown.elements | {"fence": _BareCode, "code_block": _BareCode}

    def __init__(self, text: str) -> None:
        super().__init__("", code_theme="ansi_dark", hyperlinks=False)
        self.parsed = markdown.parse(plain(text))
        # The parser turns `&#8238;` into the character itself.
        for token in self.parsed:
            for child in token.children or []:
                child.content = plain(child.content)


class Tail:
    """The last lines of prose that may be taller than the screen."""

    def __init__(self, text: str, height: int) -> None:
        self._prose, self._height = Prose(text), max(1, height)
        tokens = self._prose.parsed
        blocks = [at for at, token in enumerate(tokens) if token.level == 0 and token.nesting >= 0]
        # Each block takes a line and a gap at least, so the rest need not be drawn.
        del tokens[: min(blocks[-self._height // 2 - 1 :], default=0)]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(self._prose, options.update(height=None), pad=False)
        yield SegmentLines(lines[-self._height :], new_lines=True)


def show_prose(text: str) -> None:
    Console().print(Prose(text))
