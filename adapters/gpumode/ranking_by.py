"""How each board is scored, which the API doesn't say.

From `ranking_by` in each problem's task.yml in gpu-mode/reference-kernels.
Where that is absent, only the last case is timed.
"""

_PRACTICE = ("conv2d", "grayscale", "histogram", "matmul", "prefixsum", "sort", "vectoradd", "vectorsum")
_GEOMETRIC = (
    *("amd-identity", "amd-fp8-mm", "amd-mixture-of-experts", "amd-mla-decode"),
    *("amd-mxfp4-mm", "amd-moe-mxfp4", "amd-mixed-mla", "amd-all2all", "amd-gemm-rs", "amd-ag-gemm"),
    *("causal_conv1d", "fp8_quant", "gated_deltanet_chunk_fwd_h", "gated_deltanet_chunk_fwd_o"),
    *("gated_deltanet_recompute_w_u", "qr", "qr_v2", "eigh", "cholesky", "trimul", "princeton_cross_entropy"),
    *("nvfp4_gemv", "nvfp4_gemm", "nvfp4_dual_gemm", "modal_nvfp4_dual_gemm", "nvfp4_group_gemm"),
)

RANKING_BY = dict.fromkeys(_GEOMETRIC, "geom") | {name + suffix: "last" for name in _PRACTICE for suffix in ("", "_v2")}
