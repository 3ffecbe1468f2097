"""The report_write tool."""

import os

import pytest
from harness import done, failed


def test_a_read_only_agent_publishes_immutable_reports(zuno):
    session = zuno.session(agent="review")
    done(session.tool("report_write", name="audit.md", content="findings"))
    report = zuno.workspace / ".zuno/reports/audit.md"
    assert "never changes" in failed(session.tool("report_write", name="audit.md", content="x"))
    assert zuno.session().tool("write", filePath=str(report), content="x")["status"] == "denied"
    assert report.read_text() == "findings" and not report.stat().st_mode & 0o222
    for name in ("../zuno.json", "a/b", "..", "", "a\nb"):
        assert "file name" in failed(session.tool("report_write", name=name, content="x"))


@pytest.mark.parametrize("link", [".zuno/reports", ".zuno/reports/r.md"])
def test_a_report_follows_no_link(zuno, link):
    elsewhere = zuno.write("elsewhere/other", "").parent
    (zuno.workspace / link).parent.mkdir(parents=True)
    (zuno.workspace / link).symlink_to(elsewhere / "r.md" if link.endswith("md") else elsewhere)
    assert zuno.session().tool("report_write", name="r.md", content="x")["status"] == "denied"
    assert os.listdir(elsewhere) == ["other"]


def test_a_report_needs_the_tool_and_meets_its_rules(zuno):
    zuno.configure(permission={"rules": {"report_write": {"*secret*": "deny"}}})
    for agent, name in [("explorer", "r.md"), ("review", "secret.md")]:
        result = zuno.session(agent=agent).tool("report_write", name=name, content="x")
        assert result["status"] == "denied" and not (zuno.workspace / ".zuno").exists()


def test_strict_mode_asks_for_each_report(zuno):
    zuno.configure(permission={"mode": "strict"})
    session = zuno.session()
    result = session.begin("report_write", name="r.md", content="x")
    assert session.answer("reject")["permission"] == "report_write"
    assert result()["status"] == "denied" and not (zuno.workspace / ".zuno").exists()
