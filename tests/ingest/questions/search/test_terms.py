"""How `find` understands its terms."""

import pytest

from ingest.errors import UsageError
from ingest.names import squashed
from ingest.questions.search import vocabulary
from ingest.questions.search.filters import has_dtype, is_in_family
from ingest.questions.search.terms import Known, understand
from ingest.questions.search.words import Lexicon, has
from manifests.gpus import Card
from tests.support.words import MATCHES

GPUS = [
    *(("NVIDIA H100 PCIe", Card("H100", "PCIe")), ("NVIDIA H100 80GB HBM3", Card("H100", "80GB HBM3"))),
    *(("pool_7", Card("B200")), ("RTX 4090", Card("RTX 4090")), ("AMD MI300X", Card("MI300X"))),
    *(("RTX PRO 6000", Card("RTX PRO 6000")), ("Intel Arc Pro B60", Card("Arc Pro B60"))),
]
NAMES = ["rmsnorm_h128", "9_ResNet18", "llama2-70b-99", "sparsemax", "softmax", "082_qk_norm", "L1", "list"]


def understood(text, gpu=None):
    """Return the terms of a question, as they would be typed again."""
    known = Known(Lexicon(NAMES), GPUS, ["made-up-bench", "gpumode"])
    return [term.text for term in understand([text], gpu, None, known).terms]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RMS-Norm h128 b200", ["rmsnorm", "h128", "B200"]),
        ("What's the fastest softmax kernel on an h100 PCIe?!", ["softmax", "H100 PCIe"]),
        ("NVIDIA H100 PCIe", ["H100 PCIe"]),
        ("H100 SXM", ["H100 SXM"]),
        ("amd fp8 mi355x", ["AMD", "fp8", "MI355X"]),
        ("llama 2 70b 8 x B200s", ["llama 2 70b", "B200", "gpus=8"]),
        ("Llama-3.1-8B-Instruct on eight B200s", ["llama 3.1 8b", "B200", "gpus=8"]),
        ("llama2-70b-99 intel arc pro b60", ["llama 2 70b 99", "Arc Pro B60"]),
        ("lama 405b, 4 gpus", ["llama 405b", "gpus=4"]),
        ("B200x8", ["B200", "gpus=8"]),
        ("4090", ["RTX 4090"]),
        ("a 5090 or an MI300", ["RTX 5090 or MI300X"]),
        ("rtx 5090 gemm", ["RTX 5090", "gemm"]),
        ("pool_7", ["pool_7"]),
        ("matmul H100 vs B200", ["gemm", "H100 or B200"]),
        ("torch.bfloat16 Hidden = 4,096", ["bf16", "hidden=4096"]),
        ("dtype=bf16, hidden size=6000", ["bf16", "hidden_size=6000"]),
        ("hidden size of 6000", ["hidden=6000"]),
        ("m=n=k=64", ["m=64", "n=64", "k=64"]),
        ("32 heads 8 kv heads head dim 128", ["heads=32", "kv_heads=8", "head_dim=128"]),
        ("softmax 2048 batch 34 H100", ["softmax", "2048", "batch=34", "H100"]),
        ("softmax 4096 H100", ["softmax", "4096", "H100"]),
        ("batch 8 H100", ["batch=8", "H100"]),
        ("128k vocab, bs16", ["vocab=128k", "batch=16"]),
        ("2048×4096", ["2048x4096"]),
        ("[2048, 4096]", ["2048x4096"]),
        ("(2048, 4096) fwd+bwd", ["2048x4096", "full"]),
        ("resnet 18 conv2d", ["resnet 18", "conv", "2d"]),
        ("L1/082", ["l1", "082"]),
        ("mixture of experts / silu and mul %", ["moe", "swiglu"]),
        ("sparse max in half precision, tokens/s", ["sparsemax", "fp16", "throughput"]),
        ("sofmax in triton under Apache 2.0", ["softmax", "triton", "Apache"]),
        ("softmax faster than pytorch", ["softmax"]),
        ("pytorch softmax", ["torch", "softmax"]),
        ("gpu mode softmax, made-up", ["gpumode or made-up-bench", "softmax"]),
        ("LigerFusedSoftmax", ["liger", "fused", "softmax"]),
        ("nn.BatchNorm2d", ["batchnorm", "2d"]),
        ("EfficientNet-B7 on H100", ["efficientnet", "b7", "H100"]),
        ("(M,N,K) = (256, 512, 64)", ["m=256", "n=512", "k=64"]),
        ("MxN=256x512, shape=2x3", ["m=256", "n=512", "2x3"]),
        ("the list", ["list"]),
        ("optimizer dpo", ["optimizer", "dpo"]),
    ],
)
def test_terms(text, expected):
    assert understood(text) == expected
    assert understood(" ".join(expected)) == expected


@pytest.mark.parametrize("text", ["n=1.5", "=4", "n=1 n=2", "2x3 4x5", "gpus=0", "a " * 51, "a" * 2001])
def test_unclear_terms_are_refused(text):
    with pytest.raises(UsageError):
        understood(text)


def test_a_flag_that_contradicts_the_question_is_refused():
    assert understood("gemm b200", gpu="B200") == ["B200", "gemm"]
    with pytest.raises(UsageError, match="--gpu contradicts"):
        understood("gemm H100", gpu="B200")


@pytest.mark.parametrize(("word", "name", "expected"), MATCHES)
def test_a_word_matches_tokens(word, name, expected):
    assert has(name, [word]) is expected


def test_no_spelling_has_two_meanings():
    usable = [entry for entry in vocabulary.entries() if entry.kind not in ("axis", "filler")]
    for entry in usable:
        spellings = [squashed(text) for text in entry.spellings if not text.isdigit()]
        assert {vocabulary.meanings()[key].meaning for key in spellings} == {entry.meaning}


@pytest.mark.parametrize(
    ("family", "models"),
    [
        ("blackwell", ["B200", "GB300", "RTX 5090", "RTX PRO 6000"]),
        ("hopper", ["H100", "GH200"]),
        ("ada", ["L40S", "RTX 4090", "RTX 5000 Ada"]),
        ("ampere", ["A100", "RTX 3090", "RTX A6000"]),
        ("amd", ["MI300X"]),
    ],
)
def test_a_family_has_its_models_and_no_other(family, models):
    every = (
        "B200,GB300,RTX 5090,RTX PRO 6000,H100,GH200,L40S,RTX 4090,RTX 5000 Ada,A100,RTX 3090,RTX A6000,MI300X,Arc B580"
    )
    assert [model for model in every.split(",") if is_in_family(family, model)] == models


def test_a_dtype_finds_its_kinds():
    kinds = ["fp8_e4m3", "fp8_e4m3fnuz", "nvfp4", "float4_e2m1fn_x2", "bf16", "fp16", "int8", "uint8"]
    found = {asked: [kind for kind in kinds if has_dtype(asked, [kind])] for asked in ("fp8", "fp4", "fp16", "int8")}
    assert found == {"fp8": kinds[:2], "fp4": kinds[2:4], "fp16": ["fp16"], "int8": ["int8"]}
