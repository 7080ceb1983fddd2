"""An executed notebook as a page: Markdown for GitHub, and HTML that needs no network."""

import base64
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import mistune
from latex2mathml.converter import convert
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

_markdown: Any = mistune.create_markdown(escape=True, plugins=["table", "math"])
_markdown.renderer.register("inline_math", lambda _, latex: convert(latex))
_markdown.renderer.register("block_math", lambda _, latex: convert(latex, display="block"))

Block = tuple[str, str]  # as Markdown, and as HTML


def write_study_page(notebook: Any, folder: Path, name: str) -> None:
    """With the study's conclusion and its contents first, and its code folded."""
    blocks = list(_blocks(notebook, folder, name))
    title, _, opening = blocks[0][0].partition("\n")
    found = [
        o
        for c in notebook.cells
        for o in c.get("outputs", ())
        if "conclusion" in o.get("metadata", {})
    ]
    headings = re.findall(r"(?m)^## (.+)", "\n".join(markdown for markdown, _ in blocks))
    contents = " · ".join(f"[{heading}](#{_anchor(heading)})" for heading in headings)
    top = ["[All results](../README.md)", title, *(f"> {o.data['text/markdown']}" for o in found)]
    top += [opening, contents and f"**Contents:** {contents}"]
    path = folder / "studies" / f"{name}.md"
    _write([*map(_text, filter(None, top)), *blocks[1:]], path, path.with_suffix(".html"))


def write_front_page(notebook: Any, folder: Path) -> None:
    """Only what its code shows."""
    outputs = (o for cell in notebook.cells for o in cell.get("outputs", ()) if "data" in o)
    blocks = [_text(o.data["text/markdown"]) for o in outputs if "text/markdown" in o.data]
    _write(blocks, folder / "README.md", folder / "index.html")


def _blocks(notebook: Any, folder: Path, name: str) -> Iterator[Block]:
    for number, cell in enumerate(notebook.cells):
        if cell.cell_type == "markdown":
            yield _text(cell.source)
        elif not {"parameters", "injected-parameters"} & {*cell.metadata.get("tags", ())}:
            folded = "<details><summary>Code</summary>\n\n{}\n\n</details>".format
            code = highlight(cell.source, PythonLexer(), HtmlFormatter())
            yield folded(_fenced(cell.source, "python")), folded(code)
            for index, output in enumerate(cell.get("outputs", ())):
                data = output.get("data") or {"text/plain": output.get("text", "")}
                if "image/png" in data:  # a figure that was shown, and not given to `Page.figure`
                    path = folder / "figures" / f"{name}_cell_{number}_{index}.png"
                    path.parent.mkdir(exist_ok=True)
                    path.write_bytes(base64.b64decode(data["image/png"]))
                    yield _text(f"![A figure](../figures/{path.name})")
                elif "text/markdown" in data:
                    yield _text(data["text/markdown"])
                elif "text/html" in data:
                    yield data["text/html"], data["text/html"]
                elif output.get("name") != "stderr":  # progress and warnings
                    yield _text(_fenced(data.get("text/plain", "").rstrip()))


def _text(markdown: str) -> Block:
    """With links that lead from one HTML page to another."""
    linked = markdown.replace("](../README.md)", "](../index.html)")
    html = _markdown(re.sub(r"(\]\((studies/)?[\w-]+)\.md\)", r"\1.html)", linked))
    return markdown, re.sub(
        r"<h2>(.*?)</h2>", lambda h: f'<h2 id="{_anchor(h[1])}">{h[1]}</h2>', html
    )


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _anchor(heading: str) -> str:
    """As GitHub makes them."""
    return re.sub(r"<.*?>|&\w+;|[^\w -]", "", heading).lower().replace(" ", "-")


def _write(blocks: list[Block], as_markdown: Path, as_html: Path) -> None:
    markdown, html = ("\n\n".join(texts) + "\n" for texts in zip(*blocks, strict=True))
    title = re.search(r"(?m)^# (.*)", markdown)
    as_markdown.parent.mkdir(parents=True, exist_ok=True)
    as_markdown.write_text(markdown, "utf-8", newline="\n")
    page = html_page(html, title[1].replace("`", "") if title else "rotorlab")
    as_html.write_text(page, "utf-8", newline="\n")


def html_page(body: str, title: str) -> str:
    css = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    css += HtmlFormatter().get_style_defs(".highlight")
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>\n{css}\n</style>\n</head>\n"
        f"<body>\n{body}\n</body>\n</html>\n"
    )
