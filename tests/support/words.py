"""Whether a word matches a name. Both `find` and the script of the static pages are tested with these."""

MATCHES = [
    ("rmsnorm", "rms_norm", True),
    ("rms-norm", "36_RMSNorm_", True),
    ("rms norm", "fused_add_rmsnorm_h128", True),
    ("norm", "rmsnorm", True),
    ("on", "conv", False),
    ("on", "megatron", False),
    ("moe", "AMD MoE layer", True),
    ("elu", "19_ReLU", False),
    ("3", "llama2-70b", False),
    ("70", "llama2-70b", True),
    ("llama 3.1", "llama-31", False),
    ("128", "rmsnorm_h1280", False),
    ("pooling", "Conv2d_MaxPool", True),
    ("pool", "Max_Pooling_2D", True),
    ("routing", "moe_router", True),
    ("apple", "rope_application", False),
    ("fused", "megatron-unfused", False),
    ("sampling", "conv2d_downsampling", False),
    ("hugging", "huggingface", True),
    ("straße", "STRASSE_norm", True),
]
