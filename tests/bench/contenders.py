"""The programs that are measured, and how each is configured and called."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from isolation import Workspace, reap_all

PEERS = ("codex", "opencode", "srt")


def configure_nothing(_space: Workspace, _base_url: str) -> None:
    pass


def configure_codex(space: Workspace, base_url: str) -> None:
    space.write(
        space.home / ".codex/config.toml",
        f"""\
model = "m"
model_provider = "mock"
model_context_window = 10000000
approval_policy = "never"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
api_key_model_discovery = false
apps = false
daemon_updates = false
plugins = false
remote_plugin = false

[model_providers.mock]
name = "mock"
base_url = "{base_url}"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
""",
    )


def configure_opencode(space: Workspace, base_url: str) -> None:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": base_url, "apiKey": "x"},
        "models": {"m": {"tool_call": True, "limit": {"context": 10_000_000, "output": 4096}}},
    }
    config = {
        "model": "mock/m",
        "provider": {"mock": provider},
        "enabled_providers": ["mock"],
        "permission": {"bash": "allow"},
        "autoupdate": False,
        "share": "disabled",
    }
    space.write(space.config / "opencode/opencode.json", json.dumps(config))
    for switch in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
        space.env[f"OPENCODE_DISABLE_{switch}"] = "1"
    space.env["npm_config_offline"] = "true"


def configure_srt(space: Workspace, _base_url: str) -> None:
    settings = {
        "network": {"allowedDomains": [], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": [str(space.repo)], "denyWrite": []},
    }
    space.write(space.home / ".srt-settings.json", json.dumps(settings))


def configure_zuno(space: Workspace, base_url: str) -> None:
    provider = {
        "transport": "openai",
        "surface": "chat",
        "options": {"baseURL": base_url, "apiKey": "x"},
        "models": {"m": {}},
    }
    config = {"model": "mock/m", "provider": {"mock": provider}}
    space.write(space.config / "zuno/zuno.json", json.dumps(config))


@dataclass(frozen=True)
class Contender:
    """A program and the arguments for each event it takes part in."""

    name: str
    program: str
    configure: Callable[[Workspace, str], None] = configure_nothing
    session: Sequence[str] | None = None
    confine: Sequence[str] | None = None
    stop: Sequence[str] | None = None

    def confined(self, space: Workspace) -> list[str]:
        """The words to put before a command; none for the floor."""
        if self.confine is None:
            return []
        return [self.program, *(word.format(repo=space.repo) for word in self.confine)]

    def shut_down(self, space: Workspace) -> None:
        if self.stop is not None:
            space.run([self.program, *self.stop]).checked()
        reap_all()


def installed(peers: Path, pattern: str) -> str:
    matches = sorted(peers.glob(pattern))
    if not matches:
        sys.exit(f"nothing matches {pattern} under {peers}")
    return str(matches[0])


def line_up(peers: Path | None, zuno: Path) -> list[Contender]:
    bwrap = "--ro-bind / / --dev /dev --proc /proc --unshare-all --die-with-parent --new-session"
    contenders = [
        Contender("floor", "bash"),
        Contender("bwrap", "bwrap", confine=[*bwrap.split(), "--bind", "{repo}", "{repo}", "--"]),
    ]
    if peers is not None:
        codex = installed(peers, "@openai/codex-linux-*/vendor/*/bin/codex")
        opencode = installed(peers, "opencode-linux-*64/bin/opencode")
        srt = installed(peers, ".bin/srt")
        codex_sandbox = ["sandbox", "--permission-profile", ":workspace", "--"]
        contenders += [
            Contender("codex", codex, configure_codex, ["exec", "go"], codex_sandbox),
            # A given title spares opencode a model request the others do not make.
            Contender("opencode", opencode, configure_opencode, ["run", "--title", "race", "go"]),
            Contender("srt", srt, configure_srt, confine=["--"]),
        ]
    session, confine, stop = ["run", "go"], ["exec", "--"], ["daemon", "stop"]
    return [*contenders, Contender("zuno", str(zuno), configure_zuno, session, confine, stop)]
