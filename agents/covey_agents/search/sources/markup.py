"""HTML as Markdown, made by a process that can be ended: some pages would take minutes."""

import asyncio
import sys

from covey_protocol.errors import Code, CoveyError


async def as_markdown(html: str) -> str:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        markdown, _ = await process.communicate(html.encode(errors="replace"))
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        raise CoveyError(Code.PROVIDER_ERROR, "the page's HTML cannot be turned into text")
    return markdown.decode()


def _convert() -> None:
    from markdownify import markdownify

    markdown = markdownify(
        sys.stdin.buffer.read().decode(),
        heading_style="atx",
        strip=["img"],
        escape_underscores=False,
        escape_asterisks=False,
    )
    sys.stdout.buffer.write(markdown.encode(errors="replace"))


if __name__ == "__main__":
    _convert()
