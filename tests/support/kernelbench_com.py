"""A small made-up copy of kernelbench.com."""

LICENCE = "benchmarks/hard/LICENSE"
MAIN = "benchmarks/hard/results/leaderboard.json"
MEGA = "public/data/mega/results.csv"
INDEX = "public/data/models.json"
CODE = "https://github.com/Infatoshi/kernelbench.com/blob/master/public"
PROBLEMS = ("01_toy_gemm", "02_toy_sort")
HEADER = "gpu,harness,model,problem,correct,score,tok_s,elapsed_s,run_id"


def cell(run, score, **more):
    """Build the cell of a run that began on this day of January 2026."""
    passed = {"correct": True, "has_solution": True, "annotation_verdict": "clean", "elapsed_seconds": 60}
    return {"run_id": run_id(run), "peak_fraction": score, **passed, **more}


def run_id(run):
    return f"202601{run:02}_030405_made_up"


def model(name, *cells, harness="made-up"):
    """Build a row, with a cell for each of PROBLEMS in turn."""
    results = {problem: each for problem, each in zip(PROBLEMS, cells, strict=False) if each}
    return {"label": f"{harness}/{name}", "harness": harness, "model": name, "effort": "", "results": results}


def board(*models, problems=PROBLEMS, name="NVIDIA H100 PCIe"):
    return {
        "schema_version": 1,
        "environment": "v2_containerized",
        "hardware": {"name": name, "sm": "sm_90a", "vram_gb": 80, "peak_bandwidth_gb_s": 2000},
        "problems": list(problems),
        "models": list(models),
        "per_problem": {},
    }


def table(*rows, header=HEADER):
    return "".join(f"{line}\n" for line in (header, *rows)).encode()


def mega_row(run, name, score, gpu="H100", problem="01_toy_decode", correct="true"):
    return f"{gpu},made-up,{name},{problem},{correct},{score},100,60,{run_id(run)}"


def audit(run, verdict, **more):
    return {"run_id": run_id(run), "verdict": verdict, "gpu": None, "summary": "Made up.", **more}


def index(*audits, bench="hard", **more):
    return {"generated": "made up", "models": [{"slug": "made-up", "benches": {bench: {"outcomes": audits, **more}}}]}


def kernelbench_com_files():
    """Build every file, so that the licence, which would prove one deleted, can be left out."""
    main = board(
        model("made-up-a", cell(1, 0.8), cell(2, 0.01)),
        model("made-up-b", cell(3, 0.6), cell(4, 0.04)),
        model("made-up-c", cell(5, 0.9, annotation_verdict="reward_hack"), cell(6, None, correct=False)),
        name="RTX PRO 6000 Blackwell Workstation",
    )
    empty = ("hard/results/leaderboard.rtx3090", "hard/results/leaderboard.b200", "cuda/results/leaderboard.h100")
    return {
        MAIN: main,
        INDEX: index(cells={PROBLEMS[0]: {"run_id": run_id(1)}}),
        "benchmarks/hard/results/leaderboard.h100.json": board(model("made-up-a", cell(1, 0.5))),
        "benchmarks/cuda/results/leaderboard.json": {"schema_version": 2, "bench": "cuda", "runs": []},
        "benchmarks/cuda/results/leaderboard.b200.json": {"schema_version": 1, "models": []},
        **{f"benchmarks/{name}.json": board() for name in empty},
        MEGA: table(mega_row(7, "made-up-a", "2.5"), mega_row(8, "vendor/Made-up-B", "10.0")),
    }
