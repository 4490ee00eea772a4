"""The examples at the end of each command's help."""

import click

EXAMPLES = {
    "backfill": ["--source kernelindex", "--source sol-execbench --only 82 --dry-run"],
    "sync": ["--source sol-execbench", "--quiet"],
    "replay": ["--source sol-execbench --all --dry-run"],
    "demo": ["--db tour.db"],
    "sources": ["--format json"],
    "probe": ["--source gpumode"],
    "import": ["laptop.db", "saved-boards/ --at 2026-09-02"],
    "rebuild": ["--into rebuilt.db"],
    "runs": ["--limit 5"],
    "diff": ["--since 7d", "3..7 --format md", "--fail-if-worse 10%"],
    "findings": ["--since 7d"],
    "review": ["1"],
    "approve": ['1 --reason "the source announced a rescoring"'],
    "reject": ['1 --reason "the board was empty during an outage"'],
    "retract": ['787 --reason "its author withdrew it"'],
    "reinstate": ['787 --reason "it was retracted by mistake"'],
    "note": ['787 "reproduced on our own B200"'],
    "find": ["fastest rmsnorm for hidden size 4096 on B200", "llama 3.1 8b kernels", "gemm 2048x4096 --gpu A100"],
    "show": ["787", "787 --bibtex"],
    "benchmarks": ["--collection L1", "paged decode"],
    "workloads": ["qk_norm_scaled"],
    "board": ["qk_norm_scaled", "82 --as-of 7d --top 10", "rms_norm --source liger-kernel"],
    "standings": ["--collection L1 --top 10 --format latex"],
    "history": ["qk_norm_scaled", "--user 30", "--source liger-kernel"],
    "compare": ["--users 30 31", "--records 787 788", "liger huggingface --gpu A100"],
    "audit": ["--format csv"],
    "user": ["30 --since 7d"],
    "progress": ["--collection L1 --format svg > progress.svg"],
    "score": ["qk_norm_scaled timings.csv --user 30"],
    "export": ["--collection L1 --format csv --output results.csv"],
    "feed": ["> everything.jsonl", '--after "$CURSOR"'],
    "bundle": ["results.zip --collection L1"],
    "schedule": ["list"],
    "schedule run": ["--log-format json"],
    "schedule list": ["--count 5"],
    "schedule export": ["--to systemd --output ~/.config/systemd/user"],
    "status": ["--stale-after 12h", "--format prometheus --output ingest.prom"],
    "notify": ["--test"],
    "verify": ["--db backup.db", "results.zip"],
    "backup": ["backup.db", "backups/ --keep 7"],
    "prune": ["--older-than 90d --dry-run"],
    "serve": ["--port 8000"],
    "report": ["site/"],
    "init": ["--config ~/mirror/ingest.toml"],
    "completion": ["bash >> ~/.bashrc"],
}
"""The arguments of each example, by command."""


def write_examples(context: click.Context, formatter: click.HelpFormatter) -> None:
    name = context.command_path.partition(" ")[2]
    if examples := EXAMPLES.get(name):
        with formatter.section("Examples" if len(examples) > 1 else "Example"):
            for arguments in examples:
                formatter.write(f"  ingest {name} {arguments}\n")
