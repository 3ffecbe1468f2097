"""Commands get the settings of a file that holds credentials too."""

import pytest
from harness import done

SECRET = "s3cr3t-value"
URL = "registry.example.invalid/corp"
FILES = {
    ".npmrc": f"\ufeffregistry=https://{URL}\r\n//{URL}:_authToken={SECRET}",
    ".yarnrc.yml": f"npmRegistryServer: https://{URL}\nnpmAuthToken: {SECRET}\n",
    ".pypirc": f"[corp]\nrepository = https://{URL}\npassword = {SECRET}\n",
    ".config/pip/pip.conf": f"[global]\nindex-url = https://me:{SECRET}@{URL}\n",
    ".cargo/config.toml": f'[registries.corp]\nindex = "https://{URL}"\ntoken = "{SECRET}"\n',
    ".m2/settings.xml": f"<settings><url>{URL}</url><password>{SECRET}</password></settings>",
    ".gradle/gradle.properties": f"repoUrl=https://{URL}\n#repoPassword={SECRET}\n",
    ".docker/config.json": f'{{"auths": {{"a": {{"auth": "{SECRET}"}}}}, "context": "{URL}"}}',
    ".gemrc": f":sources:\n- https://{SECRET}@{URL}\n",
    ".bundle/config": f'BUNDLE_A__COM: "{SECRET}"\nBUNDLE_MIRROR__ALL: "https://{URL}"\n',
    ".nuget/NuGet/NuGet.Config": f'<c><add key="a" value="https://me:{SECRET}@{URL}"/></c>',
}


@pytest.mark.parametrize("flags", [(), ("--sandbox", "read-only")])
def test_commands_get_the_settings_without_the_credentials(zuno, flags):
    for name, text in FILES.items():
        zuno.write(zuno.home / name, text)
    shown = zuno.sh(f"cd; cat {' '.join(FILES)}; echo >> .npmrc", *flags)
    assert shown.stdout.count(URL) == len(FILES) and SECRET not in shown.stdout
    assert "Read-only" in shown.stderr


def test_npm_keeps_its_private_registry(zuno):
    zuno.write(zuno.home / ".npmrc", FILES[".npmrc"] + "\n_authToken=${NPM_TOKEN}\n")
    assert URL in zuno.sh("npm config get registry").stdout


@pytest.mark.parametrize("name", [".npmrc", ".gradle/gradle.properties"])
def test_edits_are_followed(zuno, name):
    path = zuno.write(zuno.home / name, f"a=1\ntoken={SECRET}\n")
    assert zuno.sh(f"cat {path}").stdout == "a=1\n"
    path.write_text(f"a=2\ntoken={SECRET}\n")
    assert zuno.sh(f"cat {path}").stdout == "a=2\n"
    zuno.write("draft", "a=3\n").rename(path)
    assert zuno.sh(f"cat {path}").stdout == "a=3\n"
    path.unlink()
    assert zuno.sh(f"test ! -e {path}").returncode == 0


def test_what_cannot_be_parsed_is_empty(zuno):
    path = zuno.write(zuno.home / ".m2/settings.xml", f"<settings><a>{SECRET}</settings>")
    assert zuno.sh(f"cat {path}").stdout == ""
    assert f"{path} empty" in zuno.log()


@pytest.mark.parametrize("config, shown", [
    ({"sandbox": {"hiddenPaths": ["~/.npmrc"]}}, ""),
    ({"permission": {"rules": {"read": {"~/.npmrc": "deny"}}}}, ""),
    ({"sandbox": {"exposedPaths": ["~/.npmrc"]}}, f"a=1\n_auth={SECRET}\n"),
])
def test_the_users_own_choice_stands(zuno, config, shown):
    zuno.write(zuno.home / ".npmrc", f"a=1\n_auth={SECRET}\n")
    zuno.configure(**config)
    assert zuno.sh("cat ~/.npmrc").stdout == shown


def test_a_moved_or_linked_file_is_found_and_opens_no_other_store(zuno):
    moved = zuno.write(zuno.home / "rc", f"a=1\n_auth={SECRET}\n")
    (zuno.home / ".pypirc").symlink_to(zuno.write(zuno.home / "dot/pypirc", "b=2\npassword=x"))
    (zuno.home / ".s3cfg").symlink_to(zuno.write(zuno.home / ".netrc", f"c={SECRET}"))
    shown = zuno.sh("cd; cat rc .pypirc .s3cfg", env={"NPM_CONFIG_USERCONFIG": str(moved)})
    assert shown.stdout == "a=1\nb=2\n"


def test_file_tools_open_such_a_file_only_if_it_has_no_credential(zuno):
    zuno.configure(permission={"rules": {"external_directory": "allow"}})
    plain = zuno.write(zuno.home / ".cargo/config.toml", "# Mine\n[build]\njobs = 2\n")
    mixed = zuno.write(zuno.home / ".gemrc", FILES[".gemrc"])
    session = zuno.session()
    assert "# Mine" in done(session.tool("read", filePath=str(plain)))
    assert session.tool("read", filePath=str(mixed))["status"] == "denied"
