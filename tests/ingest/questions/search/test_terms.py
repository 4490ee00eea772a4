"""How `find` understands its terms."""

import pytest

from ingest.errors import UsageError
from ingest.questions.search.terms import has_dtype, understand
from manifests.gpus import Card

GPUS = [("NVIDIA H100 PCIe", Card("H100", "PCIe")), ("pool_7", Card("B200")), ("RTX 4090", Card("RTX 4090"))]


def understood(text):
    found = understand([text], None, None, GPUS, lambda word: word in "rmsnormh128")
    return {name: value for name, value in found.items() if value}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RMS-Norm h128 b200", {"words": ["rmsnorm", "h128"], "gpu": "B200"}),
        ("h100 PCIe softmax", {"words": ["softmax"], "gpu": "H100 PCIe"}),
        ("NVIDIA H100 PCIe", {"gpu": "H100 PCIe"}),
        ("amd fp8 mi355x", {"words": ["amd"], "dtype": "fp8", "gpu": "MI355X"}),
        ("llama 2 70b 8 x B200s", {"words": ["llama", "2", "70b"], "gpu": "B200", "gpu_count": 8}),
        ("B200x8", {"gpu": "B200", "gpu_count": 8}),
        ("4090", {"gpu": "RTX 4090"}),
        ("rtx 5090 gemm", {"words": ["gemm"], "gpu": "RTX 5090"}),
        ("pool_7", {"gpu": "pool_7"}),
        ("torch.bfloat16 Hidden = 4,096", {"dtype": "bf16", "axes": {"hidden": 4096}}),
        ("2048×4096", {"shape": [2048, 4096]}),
        ("[2048, 4096]", {"shape": [2048, 4096]}),
    ],
)
def test_terms(text, expected):
    assert understood(text) == expected


@pytest.mark.parametrize("text", ["n=4k", "=4", "n=1 n=2", "H100 gemm B200", "fp8 bf16", "%", "gpus=0", "a " * 51])
def test_unclear_terms_are_refused(text):
    with pytest.raises(UsageError):
        understood(text)


def test_a_dtype_finds_its_kinds():
    kinds = ["fp8_e4m3", "fp8_e4m3fnuz", "nvfp4", "float4_e2m1fn_x2", "bf16", "fp16", "int8", "uint8"]
    found = {asked: [kind for kind in kinds if has_dtype(asked, [kind])] for asked in ("fp8", "fp4", "fp16", "int8")}
    assert found == {"fp8": kinds[:2], "fp4": kinds[2:4], "fp16": ["fp16"], "int8": ["int8"]}
