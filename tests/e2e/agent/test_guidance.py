"""What the model is told: its authority, AGENTS.md and skills."""

import re

import pytest
from model import call


def system(zuno, model, *flags, **options):
    done = zuno.run("run", *flags, "go", **options)
    assert done.returncode == 0, done.stderr
    return model.requests[-1]["messages"][0]["content"]


def test_the_prompt_states_the_real_authority(zuno, model):
    text = system(zuno, model)
    assert f"Writable roots: {zuno.workspace}" in text and "Network: denied" in text
    assert "Writable roots: none" in system(zuno, model, "--agent", "plan")
    assert "Sandbox: none" in system(zuno, model, "--sandbox-backend", "native")


def test_ordinary_work_is_told_to_ask_in_its_answer_and_has_no_question_tool(zuno, model):
    assert "take a safe default and say so. Ask, in your answer, only" in system(zuno, model)
    assert "question" not in [tool["function"]["name"] for tool in model.requests[-1]["tools"]]


def test_instructions_come_from_the_user_and_from_the_root_down(zuno, model):
    zuno.make_repository()
    zuno.write(zuno.config_dir / "AGENTS.md", "from-user")
    zuno.write(zuno.home / "AGENTS.md", "from-above")
    zuno.write("AGENTS.md", b"\xef\xbb\xbffrom-root\r\nnext line")
    zuno.write("a/AGENTS.md", b"from-middle caf\xe9")
    zuno.write("a/b/AGENTS.md", "from-here")
    zuno.write("a/b/c/AGENTS.md", "from-below")
    text = system(zuno, model, cwd=zuno.workspace / "a/b")
    places = [text.index(f"from-{place}") for place in ("user", "root", "middle", "here")]
    assert places == sorted(places) and "\nfrom-root\nnext line" in text
    assert "from-above" not in text and "from-below" not in text


def test_a_linked_instruction_file_fetches_no_secret(zuno, model):
    for target in (zuno.home / ".ssh/id", zuno.workspace / ".env", zuno.workspace / "CLAUDE.md"):
        zuno.write(target, "the-content")
        (zuno.workspace / "AGENTS.md").unlink(missing_ok=True)
        (zuno.workspace / "AGENTS.md").symlink_to(target)
        assert ("the-content" in system(zuno, model)) == (target.name == "CLAUDE.md")


def test_skills_are_listed_and_loaded_on_demand(zuno, model):
    zuno.configure(permission={"rules": {"skill": {"barred": "deny"}}})
    places = {"one": ".agents/skills", "two": ".zuno/skills", "barred": ".zuno/skills",
              "three": zuno.config_dir / "skills"}
    for name, place in places.items():
        text = f"---\nname: {name}\ndescription: about-{name}\n---\nbody-{name}\n"
        zuno.write(f"{place}/{name}/SKILL.md", text)
    zuno.write(zuno.config_dir / "skills/three/more.md", "further-reading")
    model.script(call("skill", name="two"), call("skill", name="three", file="more.md"),
                 call("skill", name="three", file="../../zuno.json"), call("skill", name="barred"))
    text = system(zuno, model)
    assert all(f"about-{name}" in text for name in ("one", "two", "three"))
    assert "body-" not in text and "barred" not in text
    two, more, outside, barred = model.results()
    assert "body-two" in two and "further-reading" in more
    assert "outside the skill" in outside and "refused" in barred


@pytest.mark.parametrize("name, content, cause", [
    ("AGENTS.md", "Use tabs.".encode("utf-16"), "UTF-8"),
    ("AGENTS.md", "Пиши тесты.".encode("cp1251"), "UTF-8"),
    (".zuno/skills/a/SKILL.md", "Ship it.".encode("utf-16"), "UTF-8"),
    (".zuno/skills/a/SKILL.md", "---\ndescription: Use when: shipping\n---\n", "line 2"),
])
def test_the_user_hears_of_instructions_that_do_not_load_whole(zuno, model, name, content, cause):
    path = zuno.write(name, content)
    done = zuno.run("run", "go")
    assert done.returncode == 0 and str(path) in done.stderr and cause in done.stderr


@pytest.mark.parametrize("tail, size, listed, warning", [
    ("x", 10, "- skill-0249-x: about-0249", None),
    ("x", 900, "- skill-0249-x: about-0249", "250 skills .* cut at 96 bytes"),
    ("x" * 150, 10, "xx\n- skill-0001-", "250 skills .* only up to number 199,"),
], ids=["whole", "shortened", "named"])
def test_many_skills_are_all_usable_from_a_small_prompt(zuno, model, tail, size, listed, warning):
    count = 250
    for number in range(count):
        zuno.write(f".agents/skills/skill-{number:04}-{tail}/SKILL.md",
                   f"---\ndescription: about-{number:04} {'é' * size} end-{number:04}\n---\nbody")
    last = f"{count - 1:04}"
    name = f"skill-{last}-{tail}"
    model.script(call("skill", name=name), call("skill", query=f"about END-{last}"),
                 call("skill", query="about"), call("skill", query="absent"))
    done = zuno.run("run", "go")
    text = model.requests[0]["messages"][0]["content"]
    assert listed in text and len(text.encode()) < 36000 and "\ufffd" not in text
    assert re.search(warning, done.stderr) if warning else "warning" not in done.stderr
    loaded, found, many, none = model.results()
    assert "body" in loaded and found == f"- {name}: about-{last} {'é' * size} end-{last}\n"
    assert len(many.encode()) < 20000 and ("more match" in many) == bool(warning)
    assert none == f"None of the {count} skills matches."


def test_the_nearest_skill_wins_a_name_and_what_is_dropped_is_said(zuno, model):
    zuno.write(zuno.config_dir / "skills/a/SKILL.md", "---\ndescription: the-users\n---\n")
    zuno.write(".zuno/skills/a/SKILL.md", "---\ndescription: the-projects\n---\n")
    zuno.write(".zuno/skills/copy/SKILL.md", "---\nname: a\n---\n")
    zuno.write(".zuno/skills/long/SKILL.md", f"---\ndescription: {'x' * 5000}\n---\n")
    twin, long = zuno.run("run", "go").stderr.splitlines()
    assert "skills/copy is left out" in twin and "cut at 4 KiB" in long
    text = model.requests[0]["messages"][0]["content"]
    assert "the-projects" in text and "the-users" not in text
