"""The overview's changes of leader, and its boards that are kept back."""

from tests.support.pages import page, section, text, texts


def test_removals_push_no_change_of_leader_off_the_overview(tool, site):
    for kernel in range(3, 18):
        site.add_kernel(kernel, f"made_up_{kernel}")
        site.submit(kernel, 1, 0.5)
        site.submit(kernel, 2, 0.6)
    tool.backfill()
    site.submit(1, 77, 0.99, username="Made-up Newcomer")
    tool.backfill()
    for kernel in range(3, 18):
        site.submissions[kernel].clear()
    tool.backfill(expect=4)
    tool("approve", "--all")
    overview = page(tool, "index.html")
    leads = texts(section(overview, "Changes of leader"), "li")
    assert len(leads) == 10 and "was removed" in leads[0] and "Made-up Newcomer took the lead" in leads[-1]
    assert texts(section(overview, "Since yesterday"), "li .badge") == ["removed"] * 10


def test_a_board_that_is_kept_back_is_linked_and_says_whether_to_act(tool, site):
    tool.backfill()
    site.submissions[1].clear()
    tool.backfill(expect=4)
    assert text(section(page(tool, "index.html"), "Boards kept back"), ".badge") == "needs you"
    tool("reject", 1, "--reason", "an outage")
    overview = page(tool, "index.html")
    kept = section(overview, "Boards kept back")
    assert texts(kept, 'a[href="benchmarks/sol-execbench/1.html"]') == [site.kernels[1]["name"]]
    assert text(kept, ".badge") == "no action needed" and "was rejected. There is nothing to do" in text(kept)
    assert texts(overview, ".notice") == ["Nothing waits for you."]
