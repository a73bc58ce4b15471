"""A model's Markdown on a terminal."""

from rich.console import Console
from rich.markdown import Markdown

from covey.cli.output import plain


def markdown(text: str) -> Markdown:
    """Links show their address, so that one cannot hide where it leads."""
    return Markdown(plain(text), code_theme="ansi_dark", hyperlinks=False)


def show_markdown(text: str) -> None:
    Console().print(markdown(text))
