"""Serves a made-up board of the real one's size. Prints its base URL, and runs until stopped."""

import argparse
import random
import threading
import time
from http.server import BaseHTTPRequestHandler

from adapters.demo.loopback import Answer, serving
from adapters.demo.simulator import Simulator


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fill", type=int, default=90, help="submissions a kernel")
    parser.add_argument("--copies", type=int, default=1, help="times 200 kernels")
    parser.add_argument("--latency-ms", type=float, default=0)
    options = parser.parse_args()
    site, chance = Simulator(), random.Random(1)
    for kernel in range(1, 200 * options.copies + 1):
        site.add_kernel(kernel, f"made_up_{'gemm' if kernel % 10 else 'rmsnorm'}_{kernel}")
        for _ in range(options.fill):
            site.submit(kernel, chance.randint(1, 50), chance.uniform(0.2, 0.9))
    answers: dict[str, Answer | None] = {}

    def respond(request: BaseHTTPRequestHandler) -> Answer | None:
        time.sleep(options.latency_ms / 1000)
        if request.path not in answers:
            answers[request.path] = site(request)
        return answers[request.path]

    with serving(respond) as url:
        print(url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
