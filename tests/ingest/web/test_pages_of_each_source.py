"""The pages of benchmarks and results, for each kind of source. All figures are made up."""

import re

import pytest

from adapters.demo.loopback import serving
from ingest.web.paths import benchmark_path, decoded, record_path
from tests.adapters.declared.test_forks import forked
from tests.ingest.questions.boards.test_sweep import liger, read, timed
from tests.support import sources
from tests.support.catalog import catalog_of, export_files
from tests.support.declared import CONTEST, declare, times, write
from tests.support.kernelbench_com import kernelbench_com_files
from tests.support.mirrors import mirrored
from tests.support.pages import page, section, text, texts
from tests.support.tool import Tool, key

NORM = "benchmarks/liger-kernel/rms_norm.html"
ADDRESSES = {
    "sol-execbench": (
        "sol-execbench/1/",
        "https://research.nvidia.com/benchmarks/sol-execbench/leaderboard/kernel/1/B200",
    ),
    "gpumode": ("gpumode/", "https://www.gpumode.com/leaderboard/1"),
    "kernelbench-com": ("/rtxpro6000/20260101", "https://kernelbench.com/runs/rtxpro6000/20260101_030405_made_up"),
    "kernelindex": ("kernelindex/", "https://kernelindex.com/runs/{id}"),
    "mlperf-inference": (
        "/v6.1/",
        "https://github.com/mlcommons/inference_results_v6.1/tree/10ecdffda3bb94d71f0203a6ca8e20c17943f27c"
        "/closed/Made%20Up/results/rack",
    ),
    "liger-kernel": (
        "/cutile/",
        "https://github.com/linkedin/Liger-Kernel/blob/main/benchmark/data/all_benchmark_data_cutile.csv",
    ),
    "kernelbench": (
        "/19_ReLU",
        "https://github.com/ScalingIntelligence/KernelBench/blob/423217d9fda91e0c2d67e4a43bf62f96f6d104f1"
        "/KernelBench/level1/19_ReLU.py",
    ),
    "flashinfer-bench": (
        "/plain/",
        f"https://huggingface.co/datasets/flashinfer-ai/flashinfer-trace/blob/{'a' * 40}"
        "/traces/baseline/norm/toy_norm.jsonl",
    ),
}
SIZES = {"ns": ("s", 1e-9), "µs": ("s", 1e-6), "ms": ("s", 1e-3), "MiB": ("bytes", 2**20)}
SIZES |= {"%": ("fraction", 0.01), "×": ("x", 1)}


@pytest.fixture(scope="module", params=sources.SERVED)
def mirror(request, tmp_path_factory):
    with mirrored(request.param, tmp_path_factory.mktemp("source") / "store.db") as (tool, _):
        yield tool


def quantity(value, unit):
    base, size = SIZES.get(unit, (unit, 1))
    return value * size, base


def assert_shows(shown, value, unit):
    """Check a printed figure against a value in a unit. An empty unit prints as nothing."""
    number, printed = re.fullmatch(r"([0-9,.]+) ?(.*)", shown).groups()
    expected, base = quantity(value, unit)
    assert quantity(float(number.replace(",", "")), printed) == (pytest.approx(expected, rel=1e-3), base)


def figures_by_key(shown):
    """Return the figure that a benchmark's page gives for each result in its tables."""
    cells = [(row.css_first(".who a"), row.css_first(".score b")) for row in shown.css(".board tbody tr")]
    cells += [(link, link) for link in shown.css(".sweep td a")]
    cells += [(line.css_first("a"), line.css_first(".n")) for line in shown.css("section:has(.sweep) .head")]
    return {decoded(link.attrs["href"].partition("records/")[2][:-5]): text(figure) for link, figure in cells}


def test_a_result_links_to_its_page_at_the_source(mirror):
    part, address = ADDRESSES[mirror.source]
    chosen = next(key for key in mirror.records() if part in key)
    shown = mirror.json("show", chosen)
    (link,) = (a for a in page(mirror, record_path(chosen)).css("a") if text(a) == "At the source")
    assert link.attrs["href"] == shown["page"] == address.format(id=shown["digest"][-12:])


def test_a_benchmarks_page_has_the_values_and_units_of_its_boards(mirror):
    checked = 0
    for benchmark_id in {record["benchmark_id"] for record in mirror.records().values()}:
        figures = figures_by_key(page(mirror, benchmark_path(mirror.source, benchmark_id)))
        newest = mirror.json("board", benchmark_id)
        for board in [newest, *(mirror.json("board", benchmark_id, "--stack", s) for s in newest["other_stacks"])]:
            score = board["scoring"][mirror.source]["score"]
            for row in board["rows"]:
                assert_shows(figures[row["key"]], row["score"], score["unit"] if score else row["unit"])
                checked += 1
    assert checked >= 5


def test_a_results_page_has_the_value_unit_and_direction_of_show(mirror):
    for each in mirror.records():
        shown, result = mirror.json("show", each), page(mirror, record_path(each))
        figure = [node for node in result.css(".figure") if "is better" in text(node, ".sub")][-1]
        if shown["value"] is None:
            assert text(figure, ".value") == "none"
        else:
            assert_shows(text(figure, ".value"), shown["value"], shown["unit"])
            assert ("higher is better" in text(figure)) == shown["higher_wins"]


def test_every_flag_is_explained_where_it_shows(mirror):
    for each, record in mirror.records().items():
        meanings = mirror.json("show", each)["flag_meanings"]
        assert sorted(meanings) == sorted(record["flags"])
        for meaning in meanings.values():
            assert "does not explain" not in meaning["text"]
            assert meaning["text"] in text(page(mirror, record_path(each)))
            assert meaning["text"] in text(page(mirror, benchmark_path(mirror.source, record["benchmark_id"])))


def test_a_sweep_has_a_choice_of_gpu_with_tables_ratios_and_charts(tmp_path):
    rows = [
        timed("liger", 512, 1),
        timed("huggingface", 512, 2),
        timed("liger", 1024, 2),
        timed("huggingface", 1024, 16),
    ]
    tool = liger(tmp_path, *rows, timed("liger", 512, 9, gpu_name="NVIDIA B200"))
    shown = page(tool, NORM)
    a100 = shown.css_first("#gpu-a100")
    assert texts(a100, ".tabs a") == ["A100 4", "B200 1"] and text(a100, "[aria-current]") == "A100 4"
    assert texts(a100, ".sweep td a") == ["1.000 ms", "2.000 ms", "2.000 ms", "16.00 ms"]
    assert [cell.text(deep=False) for cell in a100.css(".ratio")] == ["2.00×", "8.00×"]
    (compared,) = tool.json("compare", "liger", "huggingface")["rows"]
    assert text(a100, ".value") == f"{compared['ratio']:.2f}×" == "4.00×"
    assert "liger is better than huggingface over 2 shapes" in text(a100, ".figure")
    assert len(a100.css("figure g polyline")) == 2 and texts(a100, ".key li") == ["liger", "huggingface"]
    assert "Liger 0.0.1" in text(a100) and not shown.css("#gpu-b200 figure")


def test_the_better_implementation_is_named_first_in_each_table(tmp_path):
    forward = [timed(name, size, ms) for name, ms in (("liger", 1), ("huggingface", 2)) for size in (8, 16)]
    backward = [timed(name, 8, ms, kernel_operation_mode="backward") for name, ms in (("liger", 3), ("huggingface", 1))]
    figures = texts(page(liger(tmp_path, *forward, *backward), NORM), ".figure")
    assert "3.00× huggingface is better than liger" in figures[0] and "2.00× liger is better" in figures[1]


def test_a_sweep_says_when_it_was_measured_again_and_with_what_change(tmp_path):
    liger(tmp_path, timed("liger", 8, 1), timed("huggingface", 8, 2))
    later = {"timestamp": "2026-03-04 05:06:07"}
    tool = liger(tmp_path, timed("liger", 8, 1.5, **later), timed("huggingface", 8, 1.8, **later))
    theirs, ours = texts(section(page(tool, NORM), "Measured again"), "li")
    assert "faster -10.0%" in theirs and "slower +50.0%" in ours
    assert "on 2026-03-04" in ours and "the others -10.0%" in ours


def test_a_retracted_timing_is_marked_in_its_cell_and_told_by_its_shape_and_pass(tmp_path):
    tool = liger(tmp_path, *(timed(name, n, ms) for name, ms in (("liger", 1), ("huggingface", 2)) for n in (8, 16)))
    chosen = next(row for row in tool.json("board", "rms_norm")["rows"] if "hidden=16" in row["group"])["key"]
    tool("retract", chosen, "--reason", "a bad clock")
    shown = page(tool, NORM)
    assert texts(shown, ".sweep td .badge") == ["retracted"]
    line = text(section(shown, "Results that no longer count"), "li")
    assert all(
        part in line for part in ("liger retracted", "1.000 ms", "a bad clock", "was 1st", "forward", "hidden=16")
    )


def test_a_catalogs_copy_of_a_retracted_throughput_is_marked_and_keeps_its_unit(tmp_path):
    tool = read(tmp_path, "mlperf-inference", sources.mlperf_folder())
    read(tmp_path, "kernelindex", export_files(catalog_of(tool)))
    best = tool.json("board", "llama3.1-8b", "--source", "mlperf-inference")["rows"][0]
    tool("retract", best["key"], "--reason", "withdrawn")
    (copy,) = (r for r in tool.records("--source", "kernelindex").values() if r["value"] == best["value"])
    shown = page(tool, benchmark_path("kernelindex", copy["benchmark_id"]))
    assert "MadeUp5 retracted 5,002.50 tokens/s" in text(section(shown, "Results that no longer count"))
    assert len(figures_by_key(shown)) == 4 and "Unranked" not in text(shown) and "µs" not in text(shown)
    assert text(page(tool, record_path(copy["key"])), "h1 .badge") == "retracted"


def test_a_ranking_of_ours_counts_people_and_gives_the_lead_over_the_next_one(tmp_path):
    rows = [
        sources.mlperf_row(n, value, Submitter=f"MadeUp{who}")
        for n, value, who in ((1, 90, "A"), (2, 80, "A"), (3, 50, "B"))
    ]
    tool = Tool(tmp_path / "store.db")
    folder = sources.write_folder(tmp_path, {"inference_results_v6.0/summary_results.json": rows})
    tool("backfill", "--source", "mlperf-inference", "--from", folder)
    shown = page(tool, "benchmarks/mlperf-inference/llama3.1-8b.html")
    assert texts(shown, ".figure .value") == ["90.00 tokens/s", "40.00 tokens/s", "2"]
    assert texts(shown, ".figure .sub") == ["MadeUpA leads", "of MadeUpB", "with 3 active results"]
    assert "round v6.0" in text(shown, "h2.place") and "System Made-up server 1" in text(shown, "tbody")


def test_a_tie_says_so(tmp_path):
    files = sources.gpumode_board([(1, "Made-up 1", 0.002), (2, "Made-up 2", 0.002)])
    with serving(sources.Files(files)) as url:
        tool = Tool(tmp_path / "store.db", url, "gpumode")
        tool.backfill()
    shown = page(tool, "benchmarks/gpumode/1.html")
    assert texts(shown, ".figure .value")[1] == "tied" and "Ahead by" not in text(shown)
    second = tool.json("board", "vectoradd_v2")["rows"][1]["key"]
    assert "tied with Made-up 1" in text(page(tool, record_path(second)), ".figures")


def test_a_disqualified_result_says_what_happened_and_its_former_rank(tool, site):
    tool.backfill()
    row = site.best(1)[1]
    row.update(is_disqualified=True, disqualification_reason="cached outputs")
    tool.backfill()
    shown, sentence = page(tool, record_path(key(row))), "disqualified: cached outputs. It was 2nd until"
    assert sentence in text(shown, ".notice.bad") and sentence in tool("show", key(row)).out
    assert "was 2nd" in texts(shown, ".figure .value") and tool.json("show", key(row))["former_rank"] == 2


def test_a_result_shows_its_code_with_its_licence_and_link(kernels):
    facts = {"implementation": "mine", "language": "triton", "licence": "MIT", "code_url": "https://example.org/code"}
    kernels.read({"a": {"value": 10, "facts": facts}})
    code = section(page(kernels.tool, "records/made-up/a.html"), "Code")
    assert texts(code, "dd") == list(facts.values()) and code.css_first("a").attrs["href"] == facts["code_url"]


def test_a_card_and_its_table_both_start_from_the_best_of_all(tmp_path):
    times = {"liger": (1, 1, 9), "huggingface": (4, 4, 4), "third": (2, 2, 1)}
    rows = [timed(name, 8 << at, ms) for name, own in times.items() for at, ms in enumerate(own)]
    tool = liger(tmp_path, *rows)
    shown = page(tool, NORM)
    assert text(shown, ".figure .value") == "1.31×"
    assert (
        text(shown, ".figure .sub")
        == "third is better than liger, the next best, over 3 shapes. It is behind at 2 of them."
    )
    assert texts(shown, ".sweep thead .n") == ["third", "liger", "huggingface", "Ratio"]
    assert [cell.text(deep=False) for cell in shown.css(".ratio")] == ["0.50×", "0.50×", "9.00×"]
    assert "third is 1.31× better than liger over 3 shapes" in tool("board", "rms_norm").out


@pytest.mark.parametrize("ms", [1, 1.001])
def test_implementations_that_are_level_are_tied(tmp_path, ms):
    shown = page(liger(tmp_path, timed("liger", 8, 1), timed("huggingface", 8, ms)), NORM)
    assert text(shown, ".figure .value") == "tied" and "is tied with" in text(shown, ".figure")
    assert not shown.css(".figure b, .lead")


def test_a_card_says_so_where_none_beats_all_the_others(tmp_path):
    pairs = [("a", "b"), ("b", "c"), ("c", "a")]
    rows = [timed(name, 8 << at, 1 + slower) for at, pair in enumerate(pairs) for slower, name in enumerate(pair)]
    assert "None beats all the others: a loses to c" in text(page(liger(tmp_path, *rows), NORM), ".figure")


def test_a_catalogs_page_sends_its_reader_to_the_originals_board(tool):
    tool.backfill()
    read(tool.db.parent, "kernelindex", export_files(catalog_of(tool)))
    copy = next(r for r in tool.records("--source", "kernelindex").values() if r["benchmark"].startswith("101"))
    shown = page(tool, benchmark_path("kernelindex", copy["benchmark_id"]))
    assert "publishes no ranking" not in text(shown) and text(shown, ".actions") == "SOL-ExecBench's own board"
    assert shown.css_first(".actions a").attrs["href"].endswith("benchmarks/sol-execbench/1.html")


def test_no_page_has_a_raw_figure_or_a_link_to_a_place_that_is_not_there(mirror):
    for each in mirror.records():
        shown = page(mirror, record_path(each))
        assert not re.search(r"\d\.\d{7}|\d fraction|_s=", text(shown, ".title, .figures"))
        path, _, anchor = shown.css_first(".title a").attrs["href"].lstrip("./").partition("#")
        assert page(mirror, path).css(f'[id="{anchor}"]')


def test_a_speed_up_and_a_share_have_their_signs_in_pages_and_commands(tmp_path):
    tool = read(tmp_path, "kernelbench-com", kernelbench_com_files())
    mega, hard = (
        page(tool, f"benchmarks/kernelbench-com/{n}.html") for n in ("mega/01_toy_decode", "hard/01_toy_gemm")
    )
    assert texts(mega, ".value")[:2] == ["10.000×", "7.500 points"]
    assert texts(hard, ".value")[:2] == ["80.00%", "20.00 points"]
    assert "10.000×" in tool("board", "mega/01_toy_decode").out
    assert all(figure in tool("user", "made-up-a", "--all").out for figure in ("2.500×", "80.00%"))


def test_a_forks_results_are_told_from_the_originals():
    upstream = [timed("liger", 8, 2), timed("huggingface", 8, 4)]
    files = (
        {sources.LIGER_MAIN: sources.liger_table(rows)} for rows in (upstream, [timed("liger", 8, 1), upstream[1]])
    )
    tool = forked("liger-kernel", *files)
    theirs, ours = page(tool, NORM), page(tool, "benchmarks/acme/rms_norm.html")
    assert texts(theirs, ".sweep thead .n") == ["acme:liger", "liger", "huggingface", "Ratio"]
    assert "read from acme" in text(theirs, ".notes") and text(ours, ".actions") == "Liger-Kernel's own results"
    assert texts(page(tool, "benchmarks.html"), "[data-source] h2") == ["Liger-Kernel 1", "acme 1"]
    assert "1.000 ms  acme:liger" in tool("find", "rmsnorm").out


def test_a_declared_contest_shows_each_board_in_its_own_unit_and_direction():
    tool = declare(**CONTEST)
    write(times("sort,A,1 ms", "sort,B,2 ms", "copy,A,10 GB/s", "copy,B,20 GB/s"))
    tool("sync")
    assert "higher is better20.000 GB/sB leads" in text(page(tool, "benchmarks/mine/copy.html"), ".lead")
    user = page(tool, "users/mine/A.html")
    assert texts(user, "td a") == ["10.000 GB/s", "1.000 ms"] and "is better" not in text(user, ".title")
