"""Figures that KernelIndex published, from results of SOL-ExecBench, MLCommons and FlashInfer-Bench."""

import hashlib

import pytest

from adapters.common import kernels
from adapters.common.contract import Normalised
from adapters.flashinfer_bench import formats
from adapters.flashinfer_bench import mapping as flashinfer
from adapters.mlperf_inference.mapping import record_from_row
from adapters.mlperf_inference.rows import ResultRow
from adapters.sol_execbench import api, mapping, scores
from manifests.board import Case
from manifests.kernel import SourceFile
from tests.support.sources import mlperf_row


def sha(text):
    return f"sha256:{text}"


SOL = [
    (
        (787, "v1.0", "2026-04-14T21:45:24.029119", 0.603309, 0.245198, 1.5572, 16, 16),
        ("082_qk_norm_scaled_dot_product_attention", "fp32"),
        "f8e8fbc4b80e9a6ff22bc5145e55e7bc100a34f80581922a6f01f2a2c9f67a96",
        "966aff17879993c62a9000a853657655ccd9497f652e19e800c5f955e2d1a364",
        "a09262a64092a2c4119d1d61ff556300daa4284862bbbc7a098c49b76423dca4",
        "db269da8483127b25cd850adea086ffccd620f1079cfdbf076405c50de296b9d",
    ),
    (
        (893, "v1.0", "2026-04-14T21:45:29.208041", 0.850584, 0.947624, 6.0099, 16, 16),
        ("012_fp8_shared_expert_mlp", "bf16"),
        "9f8162a9c85a2536db005fcdd22826074af97bfaab9c3ec7e2d72b65b985c309",
        "f0fb2cde0c0ce35c0501118c03165f8364a3ab1213f796304feb5cb1e0a1db59",
        "39d094da7c44815bdb897aeef527631ca4dcf18797bc348eea020bcae95f3818",
        "3c3152318c440719ae616f4c3d5a69ae08181253ae691ab90f42ace0e4da0598",
    ),
    (
        (19194, "v1.1", "2026-07-10T04:03:13.989178", 0.64359, 0.005826, 2.6761, 9, 12),
        ("028_hybrid_attention_mask_preparation", "int64"),
        "dc8fb6429f3a886cb5aac41cd32d84c588c9e7cd38200366b32969e75bc03ee8",
        "909a789c9d418b61cbe47b2505537b8bf6ba1bcc55b39ce6084f5862b772b0d2",
        "0e9efddf7ca202c353f37dfdf921b2ee727b3606bf240a0a0abc06e810c1c067",
        "096e9970606867cf763b41eaceb4e0d7860ac01b7295ec9969e12e21ccd0e4fd",
    ),
]


@pytest.mark.parametrize("figures, kernel, operation, suite, digest, comparison_key", SOL)
def test_sol_records(figures, kernel, operation, suite, digest, comparison_key):
    number, stack, finished_at, *metrics = figures
    problem = mapping.Problem(
        name=kernel[0], operation=sha(operation), suite=sha(suite), dtypes=[kernel[1]], bounds="", bound_ms=None
    )
    fields = dict(zip(api.METRICS, metrics, strict=True), finished_at=finished_at)
    result = mapping.Result(
        key=f"sol-execbench/1/{number}",
        submission_id=number,
        parent_id=None,
        user_id="1",
        gpu="B200",
        stack=stack,
        fields=fields,
        definition="",
        windowed=True,
        reply=None,
    )
    record = mapping.Setting(problem, "B200", stack, Normalised()).record_from_result(result, "1")
    assert (record.digest, record.comparison_key) == (sha(digest), sha(comparison_key))


def test_a_sol_definition():
    constants = {"sliding_window": 128, "num_attention_heads": 64, "swa_num_attention_heads": 64}
    variables = ("batch_size", "seq_length", "past_key_values_length")
    sizes = [(4, 16, 240), (1, 128, 0), (8, 1024, 1024), (2, 32, 96), (2, 4096, 4096), (8, 997, 0), (1, 131, 0)]
    sizes += [(32, 256, 128), (16, 2048, 0), (4, 1571, 1024), (64, 128, 0), (8, 3089, 0)]
    masks = {"full_attention_mask": "num_attention_heads", "sliding_window_attention_mask": "swa_num_attention_heads"}
    definition = {
        "id": 28,
        "name": "028_hybrid_attention_mask_preparation",
        "tags": ["model:any", "l1", "other"],
        "axes": {name: {"type": "var"} for name in variables}
        | {name: {"type": "const", "value": value} for name, value in constants.items()}
        | {"total_length": {"type": "expr", "expression": "seq_length + past_key_values_length"}},
        "inputs": {f"{name}_scalar": {"shape": None, "dtype": "int64"} for name in variables},
        "outputs": {
            name: {"shape": ["batch_size", heads, "seq_length", "total_length"], "dtype": "bool"}
            for name, heads in masks.items()
        },
        "workloads": [{"axes": constants | dict(zip(variables, size, strict=True))} for size in sizes],
    }
    problem = mapping.problem_from_definition(api.Definition.model_validate(definition), Normalised())
    assert (problem["operation"], problem["suite"]) == (sha(SOL[2][2]), sha(SOL[2][3]))


def test_case_ids_sort_keys_as_kernelindex_does():
    expected = hashlib.sha256(b'{"a_":1,"a1":2,"aa":3,"B":4,"c":5}').hexdigest()[:12]
    assert mapping.case_id({"c": 5, "B": 4, "aa": 3, "a1": 2, "a_": 1}) == expected


def test_half_a_nanosecond_goes_up():
    assert kernels.nanoseconds(0.0000025) == 3


def test_an_arguments_name_starts_with_a_letter():
    assert [kernels.argument_name(name) for name in ("Q.k", "2d", "_x")] == ["q_k", "x_2d", "x__x"]


def test_only_a_listed_gpu_has_an_architecture():
    assert kernels.hardware("NVIDIA_H100").architecture == "sm_90"
    assert kernels.hardware("RTX_4090").as_json() == {
        "vendor": "nvidia",
        "product": "RTX 4090",
        "architecture": "unknown",
    }


def test_the_score_formula_gives_kernel_4s_reference_lines():
    baselines = [0.173697, 0.059616, 0.1736965, 0.059584, 0.0993605, 0.0995045, 0.173264, 0.039456]
    baselines += [0.024352, 0.038464, 0.039488, 0.173505, 0.0595845, 0.0303355, 0.059584, 0.0995035]
    bounds = [0.0763, 0.0194, 0.0763, 0.0194, 0.0383, 0.0383, 0.0763, 0.0099]
    bounds += [0.003, 0.0099, 0.0099, 0.0763, 0.0194, 0.0051, 0.0194, 0.0383]
    cases = [Case({}, *pair) for pair in zip(baselines, bounds, strict=True)]
    lines = [scores.estimate(cases, latencies) for latencies in (baselines, bounds)]
    assert [(round(line.score, 6), round(line.latency_ms, 6)) for line in lines] == [(0.5, 0.071794), (1.0, 0.022395)]
    assert scores.estimate(cases, [bound / 2 for bound in bounds]).score == 1


def test_an_mlperf_result():
    row = mlperf_row(
        1, 8840.42, ID="5.1-0001", Submitter="AMD", System="Supermicro AS-8125GS-TNMR2", Model="llama2-70b-99"
    )
    row |= {"Scenario": "Interactive", "Accelerator": "AMD Instinct MI300X 192GB HBM3"}
    row["Software"] = (
        "vLLM 0.9.0.2.dev108+g71faa1880.d20250730.rocm641, Pytorch 2.7.0+gitf717b2a, ROCm 6.4.1.60401-83~22.04"
    )
    record = record_from_row(ResultRow.model_validate(row), "v5.1", "2025-09-04T19:30:14Z", Normalised())
    assert record.digest == sha("cf776f5ecc9fb9ba277b1d29e9edc322fb8f87d6b5880b9c4cfcc8244cd8d206")


@pytest.mark.parametrize(
    "batch, second, errors, figures, digest",
    [
        (
            6,
            "42.930971",
            (0.0, 0.0),
            (0.007666674151122668, 0.055197691422457264, 7.199691852610483),
            "3415d6d944b99ec302fdeff8e83a3cdaa5ab1bdf56f3cba6d0da2514fe348ea9",
        ),
        (
            1,
            "44.051328",
            (0.0, 0.0),
            (0.007912932139320254, 0.03438284507264304, 4.345145954404284),
            "d859f42cde5ef44a439a67f775a18b462e744b0bd22dff7fe7117dc6c89192fe",
        ),
        (
            34,
            "45.157580",
            (0.015625, 0.005681818351149559),
            (0.00789143200663493, 0.03475617633943053, 4.404292694939063),
            "966c4508d27cd7c4e7e1f4911780f3067f8e978fffee5907269b0d9373b1e35c",
        ),
    ],
)
def test_flashinfer_runs_given_their_codes_hash(batch, second, errors, figures, digest):
    name, matrix = "fused_add_rmsnorm_h2048", bf16(["batch_size", "hidden_size"])
    definition = formats.Definition(
        name=name,
        op_type="rmsnorm",
        axes={"batch_size": kernels.Axis(type="var"), "hidden_size": kernels.Axis(type="const", value=2048)},
        inputs={"hidden_states": matrix, "residual": matrix, "weight": bf16(["hidden_size"])},
        outputs={"output": matrix},
    )
    gpus = [f"NVIDIA {gpu}" for gpu in ("GeForce RTX 4090", "A100", "H20", "H100", "H200", "B200")]
    build = formats.BuildSpec(language="python", target_hardware=gpus, entry_point="main.py::run")
    solution = formats.Solution(name="any", definition=name, spec=build, sources=[formats.SourceText(path="main.py")])
    code = SourceFile(
        content_digest=sha("02873435d0ae77c2e69f74a8450aac2b4bc93f197ef06afc22060c310eae4958"),
        file_name="main.py",
        size_bytes=411,
    )
    inputs = {input_name: formats.Input(type="random") for input_name in definition.inputs}
    evaluation = formats.Evaluation(
        status="PASSED",
        environment=formats.Environment(
            hardware="NVIDIA B200", libs={"torch": "2.8.0+cu128", "triton": "3.4.0", "cuda": "12.8"}
        ),
        timestamp=f"2025-10-21T13:37:{second}",
        correctness=formats.Errors(max_absolute_error=errors[0], max_relative_error=errors[1]),
        performance=formats.Performance(**dict(zip(formats.Performance.model_fields, figures, strict=True))),
    )
    operation = flashinfer.operation_from_definition(definition).seal().digest
    revision = "da915083d4c7c5e61aa3005e3d17ae488e0fc71c"
    parts = {
        "implementation": flashinfer.implementation_from_solution(
            solution, {"main.py": code}, definition, operation, revision
        ),
        "workload": flashinfer.case_from_workload(
            formats.Workload(uuid="any", axes={"batch_size": batch}, inputs=inputs), definition, operation
        ),
        "protocol": flashinfer.protocol(),
        "environment": flashinfer.environment_from_trace(evaluation.environment),
    }
    run = flashinfer.run_from_evaluation(evaluation, name, **{part: spec.seal().digest for part, spec in parts.items()})
    assert run.seal().digest == sha(digest)


def bf16(shape):
    return kernels.Operand(shape=shape, dtype="bfloat16")
