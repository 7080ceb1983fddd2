"""The examples and links in the docs. test_pipeline.py runs those that need a project."""

import re

import pytest
from support import REPOSITORY, examples

from rotorlab.config.schema import Params, RotorNetRecipe, Setup, Windows

PAGES = [*REPOSITORY.glob("*.md"), *sorted(REPOSITORY.glob("docs/*.md"))]


def test_the_examples_of_the_library_run():
    namespace = {"__name__": "__main__"}
    for block in examples("docs/library.md", "python"):
        if "cwru" not in block and "beside" not in block:  # those need the real recordings
            exec(block, namespace)
    assert namespace["results"].table["accuracy"].max() > 0.5


def test_every_setting_is_described():
    text = (REPOSITORY / "docs/settings.md").read_text(encoding="utf-8")
    keys = {*Params.model_fields, *Setup.model_fields, *RotorNetRecipe.model_fields} - {"windows"}
    keys |= {f"windows.{key}" for key in Windows.model_fields}
    assert {key for key in keys if f"`{key}`" not in text} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
