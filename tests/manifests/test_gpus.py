"""GPU names."""

import pytest

from manifests.gpus import Card, card_of, fits, same_card

NAMES = {
    "H100": ("H100",),
    "NVIDIA H100 80GB HBM3": ("H100", "80GB HBM3"),
    "NVIDIA H100 PCIe": ("H100", "PCIe"),
    "NVIDIA H100-SXM-80GB": ("H100", "SXM-80GB"),
    "NVIDIA A100-SXM4-80GB": ("A100", "SXM4-80GB"),
    "NVIDIA_B200": ("B200",),
    "NVIDIA GB200": ("GB200",),
    "nvidia l40s": ("L40S",),
    "Tesla V100-PCIE-16GB": ("V100", "PCIE-16GB"),
    "Virtualized NVIDIA H200-SXM-141GB": ("H200", "SXM-141GB Virtualized"),
    "NVIDIA GeForce RTX 4090": ("RTX 4090",),
    "rtx4070ti": ("RTX 4070 Ti",),
    "NVIDIA RTX A6000": ("RTX A6000",),
    "NVIDIA RTX 6000 Ada Generation": ("RTX 6000 Ada",),
    "NVIDIA RTX 4000 SFF Ada Generation": ("RTX 4000 Ada", "SFF"),
    "NVIDIA VR200": ("VR200",),
    "vr200 NVL72": ("VR200", "NVL72"),
    "NVIDIA ZQ900-SXM-512GB": ("ZQ900", "SXM-512GB"),
    "NVIDIA H100 PCIe (SM90)": ("H100", "PCIe (SM90)"),
    "NVIDIA Vera Rubin": ("NVIDIA Vera Rubin",),
    "AMD Instinct MI325 OAM": ("MI325X", "OAM"),
    "AMD Instinct MI350 OAM": ("MI350X", "OAM"),
    "AMD Instinct MI350P": ("MI350P",),
    "AMD Instinct MI250": ("MI250",),
    "MI300": ("MI300",),
    "NVIDIA RTX PRO 6000 Blackwell Server Edition": ("RTX PRO 6000", "Blackwell Server Edition"),
    "AMD Instinct MI355X 288GB HBM3e (Power Cap 1000 W)": ("MI355X", "288GB HBM3e (Power Cap 1000 W)"),
    "AMD Instinct MI300A": ("MI300A",),
    "Intel(R) Arc Pro(R) B60": ("Arc Pro B60",),
    "[MAXSUN] MS-Intel Arc Pro B60 Dual 48G Turbo": ("Arc Pro B60", "Dual 48G Turbo"),
    "Intel Gaudi3": ("Gaudi 3",),
    "AMD Instinct MI325X 256GB HBM3E (x16), AMD Instinct MI300X 192GB HBM3": ("MI300X + MI325X",),
    "L4x4": ("L4", None, 4),
    "Google TPU v5e": ("Google TPU v5e",),
    "Made-up A100": ("Made-up A100",),
}


@pytest.mark.parametrize(("name", "card"), NAMES.items())
def test_a_name_gives_its_model_and_variant(name, card):
    assert card_of(name) == Card(*card)


@pytest.mark.parametrize(
    ("asked", "name", "expected"),
    [
        ("h100", "NVIDIA H100 PCIe", True),
        ("H100 pcie", "NVIDIA H100 PCIe", True),
        ("H100 PCIe", "NVIDIA H100", False),
        ("A100 SXM", "NVIDIA A100-SXM4-80GB", True),
        ("A100 40GB", "NVIDIA A100-SXM4-80GB", False),
        ("H100 SXM", "NVIDIA H100 80GB HBM3", True),
        ("h100 sxm5 80 GB", "NVIDIA H100 80GB HBM3", True),
        ("H100 SXM5", "NVIDIA H100-SXM-80GB", True),
        ("H100 SXM", "NVIDIA H100 PCIe", False),
        ("H100 SXM", "NVIDIA H100", False),
        ("B200 SXM", "NVIDIA B200", True),
        ("H200 SXM", "NVIDIA H200 NVL", False),
        ("MI350X", "AMD Instinct MI350P", False),
        ("B200", "NVIDIA GB200", False),
        ("L4", "NVIDIA L40S", False),
        ("MI300X", "AMD Instinct MI300X (x8), AMD Instinct MI325X", False),
        ("mi325x + mi300x", "AMD Instinct MI300X (x8), AMD Instinct MI325X", True),
    ],
)
def test_what_fits_a_card(asked, name, expected):
    assert fits(asked, card_of(name)) is expected


def test_a_variant_is_another_card():
    assert same_card("mi355x", "AMD Instinct MI355X")
    assert not same_card("H100", "NVIDIA H100 PCIe")
