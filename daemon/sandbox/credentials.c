/* Where people keep secrets. */
#include "daemon/sandbox/credentials.h"

#include "common/mem.h"
#include "common/path.h"

const char *const credential_stores[] = {
	/* Keys and password stores. */
	".ssh",
	".gnupg",
	".pki",
	".password-store",
	".local/share/keyrings",
	".local/share/kwalletd",
	".config/op",
	".config/sops/age",
	".netrc",
	".vault-token",
	/* Clouds and clusters. */
	".aws",
	".azure",
	".oci",
	".kube",
	".s3cfg",
	".config/gcloud",
	".config/doctl",
	".config/rclone",
	".docker/config.json",
	".config/containers/auth.json",
	".terraform.d/credentials.tfrc.json",
	/* Forges, registries and databases. */
	".git-credentials",
	".config/git/credentials",
	".config/gh",
	".config/glab-cli",
	".npmrc",
	".pypirc",
	".gem/credentials",
	".cargo/credentials",
	".cargo/credentials.toml",
	".cache/huggingface/token",
	".pgpass",
	".my.cnf",
	/* Other coding agents. */
	".codex/auth.json",
	".claude/.credentials.json",
	".config/github-copilot",
	".local/share/opencode/auth.json",
	/* Browsers and mail. */
	".mozilla",
	".thunderbird",
	".config/mozilla",
	".config/google-chrome",
	".config/chromium",
	".config/BraveSoftware",
	".config/microsoft-edge",
	"snap/firefox",
	"snap/chromium",
	".var/app",
	/* Whatever was ever typed at a prompt. */
	".bash_history",
	".zsh_history",
	".local/share/fish/fish_history",
	NULL,
};

const char *const credential_system_stores[] = {
	"etc/gshadow",
	"etc/gshadow-",
	"etc/krb5.keytab",
	"etc/shadow",
	"etc/shadow-",
	"etc/ssh/ssh_host_ecdsa_key",
	"etc/ssh/ssh_host_ed25519_key",
	"etc/ssh/ssh_host_rsa_key",
	"etc/ssl/private",
	NULL,
};

/* Variables that move what usually lies at a place under home. */
static const struct move {
	const char *variable, *usual;
} moves[] = {
	{ "XDG_CONFIG_HOME", ".config" },
	{ "XDG_DATA_HOME", ".local/share" },
	{ "XDG_CACHE_HOME", ".cache" },
	{ "GNUPGHOME", ".gnupg" },
	{ "PASSWORD_STORE_DIR", ".password-store" },
	{ "NETRC", ".netrc" },
	{ "AWS_SHARED_CREDENTIALS_FILE", ".aws" },
	{ "AZURE_CONFIG_DIR", ".azure" },
	{ "CLOUDSDK_CONFIG", ".config/gcloud" },
	{ "GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud" },
	{ "KUBECONFIG", ".kube" },
	{ "DOCKER_CONFIG", ".docker" },
	{ "GH_CONFIG_DIR", ".config/gh" },
	{ "NPM_CONFIG_USERCONFIG", ".npmrc" },
	{ "npm_config_userconfig", ".npmrc" },
	{ "PIP_CONFIG_FILE", ".config/pip/pip.conf" },
	{ "UV_CONFIG_FILE", ".config/uv/uv.toml" },
	{ "CONDARC", ".condarc" },
	{ "GRADLE_USER_HOME", ".gradle" },
	{ "GEMRC", ".gemrc" },
	{ "BUNDLE_USER_HOME", ".bundle" },
	{ "BUNDLE_USER_CONFIG", ".bundle/config" },
	{ "GOENV", ".config/go/env" },
	{ "CARGO_HOME", ".cargo" },
	{ "HF_HOME", ".cache/huggingface" },
	{ "PGPASSFILE", ".pgpass" },
	{ "CODEX_HOME", ".codex" },
};

static void find_under(const char *const *names, const char *place, const char *moved,
		       struct strv *out, struct strv *usual)
{
	for (; *names; names++) {
		const char *rest = path_within(*names, moved);
		AUTO(mem) char *path = rest ? path_clean(place, rest) : NULL;
		if (path && access(path, F_OK) == 0) {
			strv_add(out, path);
			strv_add(usual, *names);
		}
	}
}

void credentials_find_moved(const char *const *names, const struct strv *env, const char *home,
			    struct strv *out, struct strv *usual)
{
	for (const struct move *m = moves; m < moves + COUNT(moves); m++) {
		AUTO(mem) char *list = xstrdup(env_get(env, m->variable));
		for (char *rest = list, *place; (place = strsep(&rest, ":"));)
			if (*place == '/' && !str_eq(path_within(place, home), m->usual))
				find_under(names, place, m->usual, out, usual);
	}
}

bool credential_is_rewritten(const char *store)
{
	return str_ends(store, "_history") || str_ends(store, "shadow") ||
	       str_ends(store, "shadow-");
}
