"""GPUs by the names that their drivers give, as KernelIndex maps them for Liger-Kernel and KernelBench."""

from adapters.common.kernels import kebab, vendor_of
from adapters.common.package_data import json_file
from manifests import kernel
from manifests.canonical import Manifest


def is_listed(gpu: str) -> bool:
    return gpu in json_file("liger_kernel/kernels.json")["gpus"]


def environment_of(gpu: str) -> Manifest:
    facts = json_file("liger_kernel/kernels.json")["gpus"].get(gpu, {})
    hardware = kernel.Hardware(
        vendor=facts.get("vendor", vendor_of(gpu)),
        product=facts.get("product", gpu),
        architecture=facts.get("architecture", "unknown"),
        form_factor=facts.get("formFactor"),
    )
    return kernel.ExecutionEnvironment(hardware=hardware, software=kernel.Software()).seal(name=kebab(gpu), title=gpu)
