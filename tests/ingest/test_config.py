import re
from pathlib import Path

import pytest
from hypothesis import given, settings

from ingest.config import Config
from ingest.errors import UsageError
from tests.support.mangling import wrong_bytes

JOB = '[[jobs]]\nname = "a"\nsource = "gpumode"\ncron = "0 * * * *"\n'


def everything(tool):
    """The file that `init` writes, with all of it switched on."""
    tool("init")
    return re.sub(r"(?m)^# (?=\[|\w+ = )", "", Path("ingest.toml").read_text())


def test_init_writes_a_valid_file_that_switches_nothing_on_and_overwrites_nothing(tool):
    text = everything(tool)
    assert (Config.find().jobs, Config.find().sources) == ([], {})
    Path("ingest.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    config = Config.find()
    assert config.jobs[0].syncs_every_source
    assert len(config.jobs) == 2 and config.gate == Config(None, None).gate
    assert "exists" in tool("init", expect=1).err


def test_a_flag_beats_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    assert Config.find().db == Path("ingest.db")
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/my.toml").write_text('db = "file.db"\n[sources.flashinfer-bench]\nfrom = "traces"')
    monkeypatch.setenv("INGEST_CONFIG", "etc/my.toml")
    assert (Config.find().db, Config.find().source("flashinfer-bench").folder) == (Path("etc/file.db"), "etc/traces")
    monkeypatch.setenv("INGEST_DB", "environment.db")
    assert (Config.find().db, Config.find(db="flag.db").db) == (Path("environment.db"), Path("flag.db"))


@pytest.mark.parametrize(
    "text, words",
    [
        ("[sources.sol-execbench]\ntimout = 5", "timout is not a setting: did you mean timeout"),
        ("[sources.gpumode]\nrankingby = {}", "did you mean ranking_by"),
        ("[sources.gpumod]", "did you mean gpumode"),
        ("[notfy]", "did you mean notify"),
        ('[sources.gpumode]\nmax_age = "3"', "max_age: '3' is not an age"),
        ("[sources.gpumode]\nrate = nan", "rate"),
        (JOB.replace("cron", "corn"), "jobs.1.corn is not a setting: did you mean cron"),
        (JOB.replace("0 *", "61 *"), "bad minute"),
        (JOB.replace("0 * * * *", "0 0 L * *"), "not five cron fields"),
        (JOB + 'timezone = "Europe/Olso"', "did you mean Europe/Oslo"),
        (JOB.replace('"a"', '"night job"'), "name: must be ASCII letters"),
        (JOB + JOB, "two jobs are named a"),
        ('[notify]\nwebhook = "made-up-secret"', "webhook: must be an http:// or https:// address, or .*TOPIC$"),
        ('[notify]\nwebhook = "https:/made-up-secret"', "webhook: must be an http:// or https:// address$"),
        ("db = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(text, words):
    Path("ingest.toml").write_text(text)
    with pytest.raises(UsageError, match=words):
        Config.find()


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_file_that_is_not_utf_8_is_refused_as_that(tool, encoding):
    Path("ingest.toml").write_text('db = "Ü.db"', encoding=encoding)
    assert "ingest.toml is not UTF-8 text" in tool("status", expect=2).err


def test_a_mangled_file_is_read_or_clearly_refused(tool):
    @settings(max_examples=400)
    @given(wrong_bytes(re.sub(r"#.*", "", everything(tool)).encode()))
    def check(content):
        Path("ingest.toml").write_bytes(content)
        done = tool("schedule", "list", expect=(0, 2))
        assert "ingest.toml" in done.err if done.code else done.out

    check()
