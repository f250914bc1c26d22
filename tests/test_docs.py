"""The manual's code runs, and says what the package does."""

import inspect
import re
import runpy
from pathlib import Path

import matplotlib
import pytest

import skmi

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture(autouse=True)
def _away_from_the_checkout(tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("quickstart", r"plan .* selected"),
        ("tuned_pipeline", r"minutes_on_hold .* redundant +calls"),
        ("informative_words", r"words:( (?!word)\w+){6}\n"),
        ("ranking_with_plots", "redundant +worst perimeter"),
    ],
)
def test_examples(name, expected, capsys):
    runpy.run_path(str(ROOT / f"docs/examples/{name}.py"))
    assert re.search(expected, capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs_and_prints_what_is_shown_and_links_hold(page, capsys):
    exec("\n".join(blocks(page, "python")), {})
    printed = capsys.readouterr().out
    assert [shown for shown in blocks(page, "text") if shown not in printed] == []
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", skmi.__all__)
def test_public_names_are_documented(name):
    public = getattr(skmi, name)
    assert ">>>" in public.__doc__
    assert name in (ROOT / "docs/api.md").read_text()
    for parameter in inspect.signature(public).parameters:
        assert re.search(rf"\b{parameter}\b.* : ", public.__doc__)
