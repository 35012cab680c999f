import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_the_examples_run_and_write_the_runs_they_name(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    written = {report.parent.name for report in tmp_path.glob("*/report.html")}
    assert written == set(re.findall(r"\w+-run", code))
    assert written or "assert" in code


def test_the_api_reference_is_current():
    written = runpy.run_path(ROOT / "docs/write_api.py")["page"]()
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == written, "run make docs"


def test_every_link_between_pages_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, (page, name)
