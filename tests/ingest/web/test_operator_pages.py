"""The overview, runs and holds."""

import shlex

import pytest

from adapters.demo.loopback import Answer, serving
from ingest import cli
from ingest.web import operator_pages
from tests.support.pages import page, section, text, texts
from tests.support.tool import clock_at, key


@pytest.fixture
def held(tool, site):
    tool.backfill()
    site.submissions[1].clear()
    tool.backfill(expect=4)
    return tool


def commands(tool):
    return [shlex.split(line)[1:] for line in texts(page(tool, "holds/1.html"), "pre")]


def test_the_command_that_approves_a_hold_works_from_any_folder(held, tmp_path, monkeypatch):
    approve, _ = commands(held)
    monkeypatch.chdir(tmp_path.parent)
    assert cli.run(approve) == 0 and held.holds() == []


def test_the_command_that_rejects_a_hold_is_refused_until_it_has_a_reason(held):
    _, reject = commands(held)
    assert cli.run(reject) == 2 and held.holds() == [1]
    assert cli.run([*reject, "an outage"]) == 0 and held.holds() == []


def test_a_hold_and_its_run_give_the_commands_for_all_of_the_runs_holds(tool, site):
    tool.backfill()
    site.submissions[2].clear()
    tool.backfill(expect=4)
    site.submissions[1].clear()
    tool.backfill(expect=4)
    hold = page(tool, "holds/2.html")
    assert text(hold, "#decide-run h2") == "Decide all 2 open holds of run 3"  # it proposed hold 1 again
    assert texts(hold, "#decide-run pre") == texts(page(tool, "runs/3.html"), "#decide pre")
    approve, reject = (shlex.split(line)[1:] for line in texts(hold, "#decide-run pre"))
    assert cli.run(reject) == 2 and tool.holds() == [1, 2]
    assert cli.run(approve) == 0 and tool.holds() == []


def test_a_hold_says_that_an_approval_can_take_a_reason(held):
    assert "add --reason" in text(section(page(held, "holds/1.html"), "Decide this hold"))


def test_a_rejected_hold_says_who_decided_and_that_nothing_was_applied(held):
    held("reject", 1, "--reason", "an outage", "--by", "night-shift")
    for said in (text(page(held, "holds/1.html")), held("review", 1).out):
        assert "Not applied" in said and "by night-shift: an outage" in said and "Would have been removed" in said
    assert "an outage" in text(section(page(held, "holds.html"), "Closed"))


def test_a_replaced_hold_leads_to_its_successor(tool, site):
    tool.backfill()
    del site.submissions[1][:5]
    tool.backfill(expect=4)
    site.submissions[1].clear()
    tool.backfill(expect=4)
    assert page(tool, "holds/1.html").css_first('.notice a[href="../holds/2.html"]')


def test_a_hold_on_a_board_alone_shows_names_and_scores(tool, site, monkeypatch):
    tool.backfill()
    monkeypatch.setattr(site, "best", lambda kernel, stack="v1.1": [])
    tool.backfill(expect=4)
    tool("reject", "--all", "--reason", "an outage")
    leaving = text(section(page(tool, "holds/1.html"), "Would have been taken off the board"))
    assert "Made-up Team 10" in leaving and "0.6000" in leaving and "1st on its board" in leaving


def test_a_source_that_answers_503_is_not_called_fresh(tool):
    tool.backfill()
    with serving(lambda request: Answer(503)) as tool.url:
        tool.backfill(expect=1)
    overview = page(tool, "index.html")
    assert "HTTP 503" in text(overview, ".notice.bad") and text(overview, ".source h3 .badge") == "failing"


def test_undelivered_notifications_are_on_the_overview(tool):
    tool.backfill()
    tool.sql("INSERT INTO outbox VALUES (1, '{}')")
    assert "1 notification could not be delivered" in text(page(tool, "index.html"), ".notice")


def test_a_disqualification_comes_first_and_more_leaders_are_a_link_away(tool, site):
    for kernel in range(3, 16):
        site.add_kernel(kernel, f"made_up_{kernel}")
        site.submit(kernel, 1, 0.5)
    tool.backfill()
    site.submissions[1][0].update(is_disqualified=True, disqualification_reason="cached outputs")
    for kernel in range(3, 16):
        site.submit(kernel, 2, 0.9)
    tool.backfill()
    recent = section(page(tool, "index.html"), "Since yesterday")
    assert "cached outputs" in texts(recent, "li")[0]
    leaders = section(page(tool, "index.html"), "Changes of leader")
    assert len(leaders.css("li")) == 10 and texts(leaders, 'a[href="last-day.html#leaders"]') == ["and 3 more"]
    assert text(page(tool, "last-day.html")).count("took the lead") == 13
    assert len(section(page(tool, "runs/2.html"), "Changes of leader").css("li")) == 13


def test_older_changes_are_not_news(tool):
    with clock_at("2026-01-01"):
        tool.backfill()
    assert text(section(page(tool, "index.html"), "Since yesterday"), "p") == "Nothing has changed."


def test_every_addition_can_be_reached_from_its_run(tool, site, monkeypatch):
    monkeypatch.setattr(operator_pages, "ADDITIONS_A_PAGE", 8)
    tool.backfill()
    path, found = "runs/1.html", []
    while path:
        shown = page(tool, path)
        shown = shown.css_first("#added") or shown
        found += [link.attributes["href"].rpartition("records/")[2] for link in shown.css('a[href*="records/"]')]
        path = (more := shown.css_first(".more a")) and more.attributes["href"].lstrip("./")
    assert sorted(found) == sorted(f"{key(row)}.html" for rows in site.submissions.values() for row in rows)
