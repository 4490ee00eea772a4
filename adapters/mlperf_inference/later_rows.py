"""From v6.1 on, the summary has other columns. Here its rows are given the earlier names."""

from typing import Any
from urllib.parse import quote

from manifests.canonical import Json

_EARLIER_NAMES = {
    "Organization": "Submitter",
    "Division": "Category",
    "SystemType": "Suite",
    "SystemName": "System",
    "MlperfModel": "Model",
    "Model": "UsedModel",
    "Result": "Performance_Result",
    "Units": "Performance_Units",
    "number_of_nodes": "Nodes",
    "accelerators_per_node": "a#",
    "accelerator_model_name": "Accelerator",
    "framework": "Software",
    "notes": "Notes",
}
_UNUSED = {"host_processor_model_name", "total_accelerators", "design_power_watts", "PrivateID"}


def with_earlier_names(row: Any, round_name: str, commit: str) -> Json:
    """The file gives no entry id, so `ID` is the organization and platform."""
    if not isinstance(row, dict):
        raise ValueError("it is not an object, or gives a key twice")
    renamed: Json = {
        _EARLIER_NAMES.get(str(name), str(name)): value for name, value in row.items() if name not in _UNUSED
    }
    renamed |= {name: "" for name in ("Accelerator", "Software") if name in renamed and renamed[name] is None}
    submitter, platform = row.get("Organization"), row.get("Platform")
    if submitter and platform and isinstance(submitter, str) and isinstance(platform, str):
        folder = f"closed/{quote(submitter, safe='')}/results/{quote(platform, safe='')}"
        renamed["ID"] = f"{submitter}/{platform}"
        renamed["Details"] = f"https://github.com/mlcommons/inference_results_{round_name}/tree/{commit}/{folder}"
    return renamed
