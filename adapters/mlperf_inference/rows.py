"""A round's rows, under the column names of v5.1 and v6.0, and which of them are taken."""

from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import quote

from pydantic import BeforeValidator, Field, ValidationError

from adapters.common.contract import FindingList
from adapters.common.parsing import as_bytes
from adapters.common.wire import Count, Label, Positive, Wire
from manifests.canonical import Json
from manifests.source import Finding


class Task(NamedTuple):
    """A model and dataset, spelled exactly as KernelIndex does, with first-token and per-token limits in ms."""

    model: str
    dataset: str
    server: tuple[int, int]
    interactive: tuple[int, int] | None


_LLAMA_2 = Task("Llama-2-70B", "OpenOrca (max_seq_len=1024)", (2000, 200), (450, 40))

TASKS = {
    "llama2-70b-99": _LLAMA_2,
    "llama2-70b-99.9": _LLAMA_2,
    "llama3.1-8b": Task("Llama-3.1-8B", "CNN DailyMail v3.0.0 (max_seq_len=2048)", (2000, 100), (500, 30)),
    "llama3.1-405b": Task(
        "Llama-3.1-405B", "LongBench/LongDataCollections/Ruler/GovReport subset", (6000, 175), (4500, 80)
    ),
    "mixtral-8x7b": Task("Mixtral-8x7B", "OpenOrca + GSM8K + MBXP (5k each)", (2000, 200), None),
    "deepseek-r1": Task("DeepSeek-R1", "mlperf_deepseek_r1", (2000, 80), (1500, 15)),
    "gpt-oss-120b": Task("GPT-OSS-120B", "AIME25 + GPQA Diamond + LiveCodeBench v6", (3000, 80), (2000, 20)),
}
OTHER_UNIT = "not in tokens a second"


def is_mislabelled(row: Any, round_name: str) -> bool:
    """Tell whether a row is one of those that say Queries/s, although their logs show tokens a second."""
    facts = (round_name, row.get("Model"), row.get("Scenario"), row.get("Performance_Units"))
    return facts == ("v5.1", "llama3.1-8b", "Interactive", "Queries/s")


def reason_to_skip(row: Any, round_name: str) -> str | None:
    """Say why a row is left out, if it is. Such rows are irregular, so call this before validating.

    Raise ValueError for a broken row.
    """

    def text(name: str) -> str:
        if not isinstance(row, dict) or not isinstance(row.get(name), str):
            raise ValueError(f"{name}: Input should be a valid string")
        return str(row[name])

    if text("Category") != "closed":  # this column holds the division
        return "not in the closed division"
    if text("Suite") != "datacenter":
        return "not in the datacenter suite"
    if text("Model") not in TASKS:
        return "not a language model that is mapped"
    if text("Performance_Units") != "Tokens/s" and not is_mislabelled(row, round_name):
        return OTHER_UNIT
    if "" in (row.get("Accelerator"), row.get("a#")):
        return "no accelerator"
    return None


def _as_integer(value: Any) -> Any:
    is_whole = value.is_integer() if isinstance(value, float) else isinstance(value, str) and value.strip().isdecimal()
    return int(value) if is_whole else value


def _capitalised(value: Any) -> Any:
    return value.capitalize() if isinstance(value, str) else value


Several = Annotated[Count, Field(gt=0), BeforeValidator(_as_integer)]
Scenario = Annotated[Literal["Offline", "Server", "Interactive"], BeforeValidator(_capitalised)]


class ResultRow(Wire):
    id: Label = Field(alias="ID")
    submitter: Label = Field(alias="Submitter")
    availability: str = Field(alias="Availability")
    division: str = Field(alias="Category")
    system: str = Field(alias="System")
    platform: str = Field(alias="Platform")
    model: str = Field(alias="Model")
    used_model: str | None = Field(None, alias="UsedModel")
    scenario: Scenario = Field(alias="Scenario")
    accuracy: str | None = Field(None, alias="Accuracy")
    nodes: Several = Field(alias="Nodes")
    accelerator: str = Field(alias="Accelerator")
    per_node: Several = Field(alias="a#")
    software: str = Field(alias="Software")
    notes: str | None = Field(None, alias="Notes")
    inferred: Annotated[int | bool | None, BeforeValidator(_as_integer)] = None
    weight_data_types: str | None = None
    link: str | None = Field(None, alias="Details")
    result: Positive = Field(alias="Performance_Result")
    units: str = Field(alias="Performance_Units")
    ignored = frozenset(
        {"Suite", "Processor", "host_processors_per_node", "host_processor_core_count", "Total Accelerators", "p#"}
        | {"Location", "operating_system", "compliance", "errors", "version", "Code", "ColorKey"}
        | {"has_power", "Power_Result", "Power_Units", "Unique ID (e.g. for Audit)"}
    )


_NOT_HASHED = {"UsedModel", "Accuracy", "Details", "inferred"}


def read_row(cells: Json, where: str, out: FindingList) -> ResultRow:
    """Validate a row. A cell that no digest covers is left out if it can't be read, so that the result is kept."""
    try:
        return ResultRow.read(cells, out)
    except ValidationError as error:
        unreadable = _NOT_HASHED.intersection(str(problem["loc"][0]) for problem in error.errors() if problem["loc"])
    row = ResultRow.read({name: cell for name, cell in cells.items() if name not in unreadable}, out)
    for name in sorted(unreadable):
        out.add(Finding("unreadable-value", f"{name} can't be read, and was left out", where, as_bytes(cells)))
    return row


# From v6.1 on, the summary's columns have other names.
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
_NULL_IF_EMPTY = ("Accelerator", "a#", "Software", "System", "Availability", "Performance_Units")
_UNUSED = {"host_processor_model_name", "total_accelerators", "design_power_watts", "PrivateID"}


def with_earlier_names(row: Any, round_name: str, commit: str) -> Json:
    """Rename a v6.1 row's columns to v6.0's. It has no entry id, so `ID` is the organization and platform."""
    if not isinstance(row, dict):
        raise ValueError("it is not an object, or gives a key twice")
    renamed: Json = {
        _EARLIER_NAMES.get(str(name), str(name)): value for name, value in row.items() if name not in _UNUSED
    }
    renamed |= {name: "" for name in _NULL_IF_EMPTY if name in renamed and renamed[name] is None}
    submitter, platform = row.get("Organization"), row.get("Platform")
    if submitter and platform and isinstance(submitter, str) and isinstance(platform, str):
        folder = f"closed/{quote(submitter, safe='')}/results/{quote(platform, safe='')}"
        renamed["ID"] = f"{submitter}/{platform}"
        renamed["Details"] = f"https://github.com/mlcommons/inference_results_{round_name}/tree/{commit}/{folder}"
    return renamed
