"""The docs say what the product does."""

import functools
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile

import pytest

from adapters.demo.loopback import serving
from ingest import __version__, cli, config, settings
from ingest.cli.examples import EXAMPLES
from tests.support.git import commit
from tests.support.reference import reference
from tests.support.sources import SERVED, Files, write_folder
from tests.support.tool import ROOT, Tool


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def test_the_command_reference_is_current():
    assert page("commands.md") == reference(), "run `make docs`"


def test_every_command_has_an_example_in_its_help():
    helps = re.findall(r"## (ingest .*)\n\n```\n((?s:.*?))```", reference())
    assert len(helps) > 40 and [name for name, text in helps if f":\n  {name} " not in text] == []


def test_no_help_shows_a_cap_that_only_fits_sqlite():
    assert re.findall(r"<=\d{7,}", reference()) == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_commands_examples_are_valid_usage(name):
    command = functools.reduce(lambda group, word: group.commands[word], name.split(), cli.cli)
    for example in EXAMPLES[name]:
        assert command.make_context(name, shlex.split(example.partition(">")[0])).args == []


def test_every_setting_is_documented():
    models = (settings.SourceConfig, settings.JobConfig, settings.Thresholds, settings.Notify)
    keys = [field.alias or name for model in models for name, field in model.model_fields.items()]
    assert [key for key in keys if f"`{key}`" not in page("configuration.md")] == []


def test_every_finding_is_documented():
    code = "".join(
        path.read_text(encoding="utf-8") for name in ("adapters", "ingest") for path in (ROOT / name).rglob("*.py")
    )
    codes = set(re.findall(r'(?:\.report|\.fault|Finding)\(\s*"([a-z-]+)"', code))
    assert len(codes) > 10 and [code for code in codes if f"`{code}`" not in page("findings.md")] == []


def test_every_link_resolves():
    for file in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", file.read_text(encoding="utf-8")):
            target = file.parent / path if path else file
            assert target.exists(), (file, path)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target.read_text(encoding="utf-8").lower(), (
                file,
                anchor,
            )


def test_the_sql_views_and_examples(tmp_path):
    tool = Tool(tmp_path / "demo.db")
    tool("demo")
    for view, columns in re.findall(r"(?m)^\| `(\w+)` \|.*\| (`.*) \|$", page("sql.md")):
        assert [row[1] for row in tool.query(f"PRAGMA table_info({view})")] == re.findall(r"`(\w+)`", columns)
    tops, fastest, on_one_model, races, fallen, rescored = map(tool.query, blocks("sql.md", "sql"))
    assert sum(row[-1] for row in tops) == len(fastest) == len(races) == 6
    assert len(on_one_model) == len(tool("export", "--gpu", "b200").out.splitlines()) > 0
    assert [row[2:] for row in fallen] == [("disqualified", "cached outputs")]
    assert [round(was - now, 6) for _, _, was, now in rescored] == [0.02]


def test_the_sql_for_the_fastest_kernel_covers_a_source_that_is_no_contest(tmp_path):
    tool = Tool(tmp_path / "liger.db")
    tool("backfill", "--source", "liger-kernel", "--from", write_folder(tmp_path / "liger", SERVED["liger-kernel"]()))
    timed = tool.query("SELECT min(value) FROM results WHERE unit = 'ns' GROUP BY comparison_key")
    assert sorted(row[-2:-1] for row in tool.query(blocks("sql.md", "sql")[1])) == sorted(timed) != []


def test_the_example_of_timings_is_scored(tmp_path):
    tool = Tool(tmp_path / "demo.db")
    tool("demo")
    (tmp_path / "timings.csv").write_text(blocks("competing.md", "csv")[0])
    assert re.search(r"SOL score +0.7959", tool("score", "softmax", tmp_path / "timings.csv").out)


def test_the_python_examples(tool, tmp_path, monkeypatch):
    (tmp_path / "my.toml").write_text(f'[sources.sol-execbench]\nbase_url = "{tool.url}"\nrate = 0\n')
    names = {}
    exec(blocks("python.md", "python")[0], names)
    assert sorted(names["mirror"](str(tool.db), "my.toml")) == ["sol-execbench/1/1010", "sol-execbench/2/1020"]
    monkeypatch.setattr("sys.stdin", io.StringIO(tool("export", "--manifests").out))
    exec(blocks("manifests.md", "python")[0], names)
    assert names["line"]["digest"].startswith("sha256:")


def test_the_nightly_consumer(tool, site):
    names = {}
    exec(blocks("handing-on.md", "python")[0], names)
    for user in (11, 12):
        site.submit(1, user, 0.7)
        tool.backfill()
        names["pull"](str(tool.db), "copy.db")
    assert tool.other("copy.db").query("SELECT count(*) FROM items WHERE type = 'record'") == [(22,)]


@pytest.mark.parametrize("name", ["sources/gpumode.md", "sources/mlperf-inference.md", "sources/kernelbench.md"])
def test_the_examples_of_settings(name, tmp_path):
    (tmp_path / "ingest.toml").write_text(blocks(name, "toml")[0])
    assert len(config.Config.find().options) == 1


def installed(project, tmp_path):
    """Builds the project's wheel and unpacks it, which is all that installing one with no scripts does."""
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"], cwd=project, check=True
    )
    (wheel,) = (tmp_path / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site-packages")

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site-packages")}
        return subprocess.run(
            [sys.executable, "-P", *arguments], env=environment, capture_output=True, text=True, check=False
        )

    return run


def test_the_example_adapter_installs_and_reads_a_git_history(tmp_path):
    example = ROOT / "docs/example_adapter"
    assert len((example / "toy_csv.py").read_text().splitlines()) <= 30
    run = installed(example, tmp_path)
    for day, rows in enumerate([b"1,Made-up A,12.5,2026-01-01", b"2,Made-up B,9,2026-01-02\n3,C,10,2026-01-02"], 1):
        commit(
            write_folder(tmp_path / "board", {"results.csv": b"id,team,micros,date\n" + rows}),
            f"2026-01-0{day}T12:00:00Z",
        )
    assert run("-m", "ingest", "import", "board").returncode == 0
    assert re.search(r"1  Made-up B +9.000 µs", run("-m", "ingest", "board", "sort").stdout)
    assert Tool(tmp_path / "ingest.db").states() == {
        "toy-csv/1": "removed",
        "toy-csv/2": "active",
        "toy-csv/3": "active",
    }


def test_the_released_example_adapter_still_runs_beside_a_broken_one(tmp_path):
    run = installed(ROOT / "docs/example_adapter", tmp_path)
    shutil.copy(ROOT / "tests/support/released_example.py", tmp_path / "site-packages")
    with next((tmp_path / "site-packages").glob("*/entry_points.txt")).open("a") as points:
        points.write("toy-board = released_example:ADAPTER\nbroken = no_such_module:ADAPTER\n")
    rows = [(1, "Made-up A", "12.5", "2026-01-01"), (2, "Made-up B", "9", "2026-01-02"), (3, "Made-up C", "n/a", "")]
    table = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    with serving(Files({"results.html": f'<table id="results">{table}</table>'})) as url:
        assert run("-m", "ingest", "backfill", "--source", "toy-board", "--base-url", url).returncode == 3
        assert "failed to load" in run("-m", "ingest", "backfill", "--source", "broken", "--base-url", url).stderr
    assert re.search(r"1  Made-up B +9.000 µs", run("-m", "ingest", "board", "sort").stdout)
    listed = run("-m", "ingest", "sources")
    assert listed.returncode == 0 and all(name in listed.stdout for name in ("toy-board", "gpumode", "no_such_module"))
    uninstalled = Tool(tmp_path / "ingest.db")
    assert len(uninstalled.records()) == 2 and uninstalled.json("verify")["ok"]


def files_of(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_the_wheel_has_all_that_it_needs(tmp_path):
    run = installed(ROOT, tmp_path)
    for package in ROOT.glob("*/py.typed"):
        assert files_of(tmp_path / "site-packages" / package.parent.name) == files_of(package.parent)
    assert "site-packages/store" in run("-c", "import store; print(store.__file__)").stdout
    assert run("-m", "ingest", "init").returncode == 0
    assert list((tmp_path / "site-packages").glob(f"leaderboard_ingest-{__version__}.dist-info"))
