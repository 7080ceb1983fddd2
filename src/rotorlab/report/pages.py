"""Markdown and notebooks as HTML pages that need no network: equations become MathML."""

from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import mistune
from latex2mathml.converter import convert
from pygments.formatters import HtmlFormatter

_markdown: Any = mistune.create_markdown(escape=True, plugins=["table", "math"])
_markdown.renderer.register("inline_math", lambda _, latex: convert(latex))
_markdown.renderer.register("block_math", lambda _, latex: convert(latex, display="block"))


def markdown_page(markdown: str, title: str) -> str:
    return html_page(_markdown(markdown), title)


def notebook_page(notebook: Any, title: str) -> str:
    """An executed notebook, without its progress lines and warnings. It links to its figures."""
    from nbconvert import HTMLExporter

    # The defaults, which Papermill has replaced in the next cell.
    notebook.cells = [c for c in notebook.cells if "parameters" not in c.metadata.get("tags", ())]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            for output in cell.outputs:
                if figure := output.get("metadata", {}).get("figure"):  # a Gallery saved it
                    alt, file = escape(figure["caption"]), quote(figure["file"])
                    output.data = {"text/html": f'<img alt="{alt}" src="../figures/{file}">'}
    exporter = HTMLExporter(
        template_name="basic",
        filters={"markdown2html": _markdown},
        exclude_input_prompt=True,
        exclude_output_prompt=True,
    )
    exporter.log.setLevel("ERROR")
    body, _ = exporter.from_notebook_node(notebook)
    return html_page(f'<nav><a href="../index.html">All results</a></nav>\n{body}', title)


def html_page(body: str, title: str) -> str:
    css = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    css += HtmlFormatter().get_style_defs(".highlight")
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>\n{css}\n</style>\n</head>\n"
        f"<body>\n{body}\n</body>\n</html>\n"
    )
