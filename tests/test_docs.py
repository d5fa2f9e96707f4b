"""The manual's examples run and print what it says, and it keeps up with the code."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from clustergauge.metrics.registry import SCORES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "benchmarks" / "README.md", ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(console|pycon)\n(.*?)^```", re.M | re.S)


def text_of(page):
    return page.read_text("utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(text_of(page))], ids=lambda p: p.name
)
def test_examples(page, run):
    names = {}
    for kind, block in EXAMPLE.findall(text_of(page)):
        if kind == "pycon":
            session = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            assert doctest.DocTestRunner().run(session, clear_globs=False).failed == 0
            names = session.globs
            continue
        for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            program, *arguments = shlex.split(line)
            if program == "python":
                exec(arguments[1], {})
                continue
            status, printed, _ = run(*arguments)
            assert status == 0
            assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r'(?:\]\(|src=")([^)":]+)[)"]', text_of(page)):
        path, _, anchor = target.partition("#")
        linked = page.parent / (path or page.name)
        assert linked.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(linked), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_every_score_is_defined_with_its_source():
    lines = text_of(ROOT / "docs" / "scores.md").splitlines()
    for info in SCORES.values():
        assert any(f"`{info.public.name}`" in line and info.citation in line for line in lines), info.name


def test_every_code_is_listed():
    source = "".join(text_of(path) for path in (ROOT / "src").rglob("*.py"))
    codes, reference = (
        set(re.findall(r'(?:Note\(\s*|code = )"(\w+)"', source)),
        text_of(ROOT / "docs" / "reference.md"),
    )
    assert len(codes) > 55
    assert {code for code in codes if f"`{code}`" not in reference} == set()
