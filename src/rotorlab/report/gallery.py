"""Show figures, tables and computed sentences in a notebook, and keep them for the report."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure
from PIL import Image as Bitmap

DPI = 150
SCREEN_DPI = 115


def say(markdown: str) -> None:
    display(Markdown(markdown))


def show_table(table: pd.DataFrame) -> None:
    display(HTML(table.to_html(index=False, border=0, na_rep="", justify="left")))


@dataclass
class Gallery:
    """Saves figures as PNG and PDF in `figures/`, and tables as LaTeX in `tables/`."""

    folder: Path
    prefix: str = ""
    keeps_captions: bool = True  # in captions.json, for the report's pages
    captions: dict[str, str] = field(default_factory=dict)

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        path = self._path("figures", name, ".png", caption)
        figure.savefig(path, dpi=DPI, pil_kwargs={"compress_level": 0})
        figure.set_layout_engine("none")  # the PDF reuses the layout, which is the slow part
        figure.savefig(path.with_suffix(".pdf"), dpi=2 * DPI, metadata={"CreationDate": None})
        with Bitmap.open(path) as bitmap:  # a palette makes the file a third of the size
            small = bitmap.convert("RGB").quantize(method=Bitmap.Quantize.MAXCOVERAGE)
        small.save(path)
        image = Image(path.read_bytes(), width=round(figure.get_figwidth() * SCREEN_DPI))
        display(image, metadata={"figure": {"file": path.name, "caption": caption}})
        self._say_once(caption)

    def table(self, name: str, table: pd.DataFrame, caption: str) -> None:
        style = table.style.hide().format(escape="latex", na_rep="")
        latex = style.format_index(escape="latex", axis=1).to_latex(
            hrules=True, caption=caption.replace("%", r"\%").replace("_", r"\_")
        )
        latex = latex.replace("±", r"$\pm$").replace("\xa0", "~").replace("†", r"$^\dagger$")
        self._path("tables", name, ".tex", caption).write_text(latex, "utf-8", newline="\n")
        self._say_once(caption)
        show_table(table)

    def _say_once(self, caption: str) -> None:
        """A figure and the table under it share their caption."""
        if list(self.captions.values())[-2:] != [caption, caption]:
            say(f"*{caption}*")

    def _path(self, kind: str, name: str, suffix: str, caption: str) -> Path:
        path = self.folder / kind / f"{self.prefix}{name}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        self.captions[path.name] = caption
        if self.keeps_captions:
            (self.folder / "captions.json").write_text(json.dumps(self.captions), "utf-8")
        return path
