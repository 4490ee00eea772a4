"""A source's text stays text in every format."""

import csv
import io
import shutil
import subprocess
from pathlib import Path

import pytest


def test_source_text_stays_text(tool, site):
    name = "=1+1 | <script>*x*</script> [a](b)\x1b[2J\x9b\u202e\nnext"
    site.submit(1, 11, 0.9, username=name)
    tool.backfill()
    for command in (["board", 1], ["diff"], ["show", 1021], ["standings", "--collection", "L1"], ["history", 1]):
        assert not set(tool(*command).out + tool(*command, "--format", "md").out) & set("\x1b\x9b\u202e")
    assert r"=1+1 \| &lt;script&gt;\*x\*&lt;/script&gt; \[a\](b)" in tool("board", 1, "--format", "md").out
    assert "<script>" not in tool("diff", "--format", "html").out
    for command in (["board", 1], ["export"]):
        cells = [cell for row in csv.reader(io.StringIO(tool(*command, "--format", "csv").out)) for cell in row]
        assert any(cell.startswith("'=1+1") for cell in cells) and not any(cell.startswith("=") for cell in cells)
    assert tool.json("board", 1)["rows"][0]["author"]["name"] == name


AWKWARD = [r"R&D 100% \input{x}_#1 $^~", '[a] *b <c|d> "e" -- !`', "Zoë Łukasz Þór ą", "李明 😀", "فريق", "}{"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_tables_and_citations_with_awkward_names_compile(tool, site):
    rows = [site.submit(1, 20 + n, 0.7, username=name) for n, name in enumerate(AWKWARD)]
    tool.backfill()
    tables = [
        tool(*command.split(), "--format", "latex").out for command in ("board 1", "runs", "diff --all", "show 1021")
    ]
    Path("refs.bib").write_text("".join(tool("show", row["id"], "--bibtex").out for row in rows))
    body = "".join(tables) + r"\nocite{*}\bibliographystyle{plain}\bibliography{refs}"
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    for command in ("pdflatex -halt-on-error paper", "bibtex paper", "pdflatex -halt-on-error paper"):
        done = subprocess.run(command.split(), capture_output=True, stdin=subprocess.DEVNULL, check=False)
        assert done.returncode == 0, done.stdout[-1000:]


def test_names_stay_text_in_latex(tool, site):
    site.submit(1, 11, 0.9, username=AWKWARD[0])
    tool.backfill()
    table = tool("board", 1, "--format", "latex").out
    assert r"R\&D 100\% \textbackslash{}input\textbraceleft{}x" in table and r"\toprule" in table


def test_one_long_name_does_not_widen_the_other_rows(tool, site):
    site.submit(1, 11, 0.9, username="x" * 100_000)
    tool.backfill()
    lengths = sorted(map(len, tool("board", 1).out.splitlines()))
    assert lengths[-1] > 100_000 and lengths[-2] < 150
