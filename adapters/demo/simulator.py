"""A leaderboard that can be changed between runs. Its kernels, users and figures are all made up."""

import json
import re
import statistics
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

from adapters.demo.loopback import Answer, Responder
from adapters.sol_execbench.api import WINDOW_SIZE
from manifests.canonical import Json

_ON_BOARD = ("user_id", "username", "sol_score", "latency_ms", "fast_1_count", "fast_1_total", "submitted_at")


class Simulator:
    def __init__(self, now: datetime | None = None) -> None:
        self.now = now or datetime(2026, 1, 1, tzinfo=UTC)
        self.kernels: dict[int, Json] = {}
        self.submissions: dict[int, list[Json]] = {}
        """Each kernel's submissions, which may be edited. `submission_mode = "private"` hides one."""
        self.faults: dict[str, Answer | Responder] = {}
        """Answers to serve in place of the real one, for any path that contains the key."""
        self.newest_stack = "v1.1"
        self.page_size = WINDOW_SIZE
        self.requests: list[str] = []
        self._last_id = 1000

    def add_kernel(self, number: int, name: str, collection: str = "L1") -> Json:
        vector = {"shape": ["rows", "width"], "dtype": "bfloat16"}
        width = 512 * number
        self.submissions[number] = []
        self.kernels[number] = {
            "id": number,
            "name": name,
            "gpu_types": ["B200"],
            "tags": ["made-up", collection],
            "axes": {"rows": {"type": "var"}, "width": {"type": "const", "value": width}},
            "inputs": {"x": vector},
            "outputs": {"y": vector},
            "baseline": "def run(x): ...  # made-up reference code",
            "sol_is_dummy": False,
            "workloads": [
                {"axes": {"rows": rows, "width": width}, "baseline_latency_ms": 3 * rows / 1e4, "sol_ms": rows / 1e4}
                for rows in (64, 256, 1024, 4096)
            ],
        }
        return self.kernels[number]

    def _mean(self, kernel: int, field: str) -> float:
        return statistics.geometric_mean(case[field] for case in self.kernels[kernel]["workloads"])

    def figures(self, kernel: int, score: float) -> Json:
        """Return the metrics of a result that has this score in every case."""
        bound, baseline = self._mean(kernel, "sol_ms"), self._mean(kernel, "baseline_latency_ms")
        latency = bound + (baseline - bound) * (1 / score - 1)
        cases = len(self.kernels[kernel]["workloads"])
        return {
            "sol_score": round(score, 6),
            "latency_ms": round(latency, 6),
            "avg_speedup": round(baseline / latency * 1.002, 4),  # the real window and board differ a little too
            "fast_1_count": cases if score > 0.5 else 0,
            "fast_1_total": cases,
        }

    def submit(self, kernel: int, user: int, score: float, **fields: object) -> Json:
        self._last_id += 1
        self.now += timedelta(seconds=40)
        row = {
            "id": self._last_id,
            "kernel_id": kernel,
            "user_id": user,
            "username": f"Made-up Team {user}",
            "collection_submission_id": None,
            "submission_mode": "release",
            "status": "COMPLETED",
            "is_correct": True,
            **self.figures(kernel, score),
            "gpu_type": "B200",
            "worker_id": "made-up-worker",
            "evaluation_stack_version": "v1.1",
            "is_disqualified": False,
            "disqualification_reason": None,
            "submitted_at": f"{self.now:%Y-%m-%dT%H:%M:%S.%f}",
            "finished_at": f"{self.now + timedelta(seconds=25):%Y-%m-%dT%H:%M:%S.%f}",
            **fields,
        }
        self.submissions[kernel].append(row)
        return row

    def _public(self, kernel: int) -> list[Json]:
        return [row for row in self.submissions[kernel] if row["submission_mode"] == "release"]

    def window(self, kernel: int) -> list[Json]:
        return self._public(kernel)[::-1][:WINDOW_SIZE]

    def best(self, kernel: int, stack: str = "v1.1") -> list[Json]:
        """Return each user's best submission, in the board's order."""
        counted = [
            row
            for row in self._public(kernel)
            if (row["status"], row["is_correct"], row["evaluation_stack_version"]) == ("COMPLETED", True, stack)
            and not row["is_disqualified"]
        ]
        counted.sort(key=lambda row: row["sol_score"], reverse=True)
        firsts = {row["user_id"]: row["id"] for row in reversed(counted)}
        return [row for row in counted if firsts[row["user_id"]] == row["id"]]

    def board(self, kernel: int, stack: str = "v1.1") -> Json:
        baseline = self._mean(kernel, "baseline_latency_ms")
        rankings = [
            {"rank": None, "is_reference": True, "username": name, **self.figures(kernel, score)}
            for name, score in (("SOL Bound", 1.0), ("Scoring Baseline", 0.5))
        ]
        for rank, row in enumerate(self.best(kernel, stack), 1):
            entry = {"rank": rank, "submission_id": row["collection_submission_id"] or row["id"]}
            rankings.append(entry | {name: row[name] for name in _ON_BOARD})
        for entry in rankings:
            entry["avg_speedup"] = round(baseline / entry["latency_ms"], 4)
        return {"kernel_id": kernel, "gpu_type": "B200", "evaluation_stack_version": stack, "rankings": rankings}

    def data(self, path: str) -> Json | None:
        route, _, query_text = path.lstrip("/").partition("?")
        query = dict(parse_qsl(query_text))
        if route == "kernels":
            listed = ("id", "name", "gpu_types", "tags")
            return {
                "kernels": [
                    {name: kernel[name] for name in listed} | {"submission_count": len(self.submissions[number])}
                    for number, kernel in self.kernels.items()
                ]
            }
        named = re.search(r"(?:kernels?/|kernel_id=)(\d+)", path)
        if not named or (kernel := int(named[1])) not in self.kernels:
            return None
        if route == "submissions":
            rows, offset = self.window(kernel), int(query.get("offset", 0))
            return {"submissions": rows[offset : offset + self.page_size], "total": len(rows)}
        if route.startswith("leaderboard/"):
            return self.board(kernel, query.get("evaluation_stack_version", self.newest_stack))
        return self.kernels[kernel]

    def __call__(self, request: BaseHTTPRequestHandler) -> Answer | None:
        self.requests.append(request.path)
        for part, fault in list(self.faults.items()):
            if part in request.path:
                return fault if isinstance(fault, Answer) else fault(request)
        data = self.data(request.path)
        return Answer(404) if data is None else Answer(200, json.dumps({"data": data}).encode())
