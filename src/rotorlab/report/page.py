"""Show figures, tables and computed sentences in a notebook, and keep them for the report."""

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np
import pandas as pd
from IPython.display import Markdown, display
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from rotorlab.report import tables

if TYPE_CHECKING:
    from rotorlab.training.results import Results

DPI = 150


class Page:
    """`dvc repro` gives a notebook its `folder`. Run by hand it has none, and writes nothing.

    `up` leads from the page to the report's folder.
    """

    def __init__(self, name: str, folder: str | None, up: str = "../") -> None:
        self.name, self.folder, self.up = name, folder and Path(folder), up

    def say(self, *paragraphs: str) -> None:
        if text := "\n\n".join(filter(None, paragraphs)):
            display(Markdown(text))

    def show(self, table: pd.DataFrame) -> None:
        """A table that is no result, and so is not kept."""
        self.say(tables.to_markdown(table))

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        if not self.folder:
            display(figure, Markdown(f"*{caption}*"))
            return
        figure.set_dpi(DPI)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        png, link = self._path("figures", name, ".png")
        bitmap = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        bitmap.quantize(method=Image.Quantize.MAXCOVERAGE).save(png)  # a third of the size
        figure.set_layout_engine("none")  # the PDF reuses the layout, which is the slow part
        figure.savefig(png.with_suffix(".pdf"), dpi=2 * DPI, metadata={"CreationDate": None})
        pdf = link.removesuffix(".png") + ".pdf"
        self.say(f"[![{caption}]({link})]({link})", f"*{caption}* [PDF]({pdf})")

    def table(self, name: str, table: pd.DataFrame, caption: str) -> None:
        note = f"*{caption}*"
        if self.folder:
            path, link = self._path("tables", name, ".tex")
            path.write_text(tables.to_latex(table, caption, path.stem), "utf-8", newline="\n")
            note += f" [LaTeX]({link})"
        self.say(tables.to_markdown(table), note)

    def keep(self, results: "Results") -> None:
        """Hand the study's runs to the report, and say how many it lacks."""
        from rotorlab.training.store import archives

        if n_missing := len(results.left_out):
            n_planned = n_missing + results.table["key"].nunique()
            self.say(f"> {n_missing:,} of this study's {n_planned:,} runs have not been trained.")
        if self.folder:
            results.table.to_csv(self.folder / "runs.csv", index=False)
            results.left_out.to_csv(self.folder / "left_out.csv", index=False)
            archives.pack(results.outcomes, self.folder / "runs.zip")
            earlier = (o.facts.get("format_1_key", "") for o in results.outcomes.values())
            (self.folder / "keys.txt").write_text(" ".join([*results.outcomes, *earlier]), "utf-8")

    def conclude(self, *sentences: str) -> None:
        """What the study found. It opens the study's page, and stands on the front page."""
        text = " ".join(filter(None, sentences))
        display(Markdown(text), metadata={"conclusion": True})
        if self.folder:
            (self.folder / "conclusion.md").write_text(text, "utf-8")

    def _path(self, kind: str, name: str, suffix: str) -> tuple[Path, str]:
        assert self.folder
        path = self.folder / kind / f"{self.name}{'_' * bool(self.name)}{name}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path, f"{self.up}{kind}/{quote(path.name)}"
