/* The files in which projects keep secrets, by name. */
#include "daemon/permission/secret_files.h"

#include "common/path.h"
#include "daemon/format/pattern.h"

#include <pthread.h>

const struct secret_file secret_files[] = {
	{ "*.env", .format = SECRET_VARIABLES },
	{ ".env.json", .format = SECRET_TREE },
	{ ".env.y*ml", .format = SECRET_TREE },
	{ ".env.*", .format = SECRET_VARIABLES },
	{ ".env-*", SECRET_VARIABLES, .unasked = true },
	{ ".env_*", SECRET_VARIABLES, .unasked = true },
	{ "*.env.*", SECRET_VARIABLES, .unasked = true },
	{ ".env~", .format = SECRET_VARIABLES },
	{ ".envrc", .format = SECRET_VARIABLES },
	{ ".envrc.*", .format = SECRET_VARIABLES },
	{ ".flaskenv", .format = SECRET_VARIABLES },
	{ ".Renviron", .format = SECRET_VARIABLES },
	{ ".dev.vars", .format = SECRET_VARIABLES },
	{ ".dev.vars.*", .format = SECRET_VARIABLES },
	{ ".secrets", SECRET_VARIABLES, .dedicated = true },
	{ ".secret", SECRET_BARE, .unasked = true },
	{ "*secrets.sh", SECRET_VARIABLES, .unasked = true },
	{ "env.local", SECRET_VARIABLES, .unasked = true },

	{ ".npmrc", .format = SECRET_SETTINGS },
	{ ".pypirc", .format = SECRET_SETTINGS },
	{ ".my.cnf", .format = SECRET_SETTINGS },
	{ ".s3cfg", .format = SECRET_SETTINGS },
	{ ".sentryclirc", .format = SECRET_SETTINGS },
	{ "*.tfvars", .format = SECRET_SETTINGS },
	{ "key.properties", .format = SECRET_SETTINGS },
	{ "keystore.properties", .format = SECRET_SETTINGS },
	{ "local.properties", SECRET_SETTINGS, .unasked = true },
	{ "gradle.properties", SECRET_SETTINGS, .unasked = true },
	{ "application-local.properties", SECRET_SETTINGS, .unasked = true },
	{ ".terraformrc", SECRET_SETTINGS, .unasked = true },
	{ ".boto", SECRET_SETTINGS, .unasked = true },
	{ "pip.conf", SECRET_SETTINGS, .unasked = true },
	{ "*mise.local.toml", SECRET_SETTINGS, .unasked = true },
	{ "credentials", SECRET_SETTINGS, .unasked = true },
	{ "secrets.toml", SECRET_SETTINGS, .dedicated = true },
	{ "secrets.ini", SECRET_SETTINGS, .dedicated = true },
	{ "secrets.properties", SECRET_SETTINGS, .dedicated = true },
	{ ".secrets.toml", SECRET_SETTINGS, .dedicated = true },
	{ "credentials.toml", SECRET_SETTINGS, .dedicated = true },
	{ "credentials.ini", SECRET_SETTINGS, .dedicated = true },
	{ "credentials.properties", SECRET_SETTINGS, .dedicated = true },
	{ ".credentials.toml", SECRET_SETTINGS, .dedicated = true },
	{ "*secrets.toml", SECRET_SETTINGS, .unasked = true },

	{ "secrets.json", SECRET_TREE, .dedicated = true },
	{ "secrets.yaml", SECRET_TREE, .dedicated = true },
	{ "secrets.yml", SECRET_TREE, .dedicated = true },
	{ ".secrets.json", SECRET_TREE, .dedicated = true },
	{ ".secrets.yaml", SECRET_TREE, .dedicated = true },
	{ ".secrets.yml", SECRET_TREE, .dedicated = true },
	{ "credentials.json", SECRET_TREE, .dedicated = true },
	{ "credentials.yaml", SECRET_TREE, .dedicated = true },
	{ "credentials.yml", SECRET_TREE, .dedicated = true },
	{ ".credentials.json", SECRET_TREE, .dedicated = true },
	{ ".credentials.yaml", SECRET_TREE, .dedicated = true },
	{ ".credentials.yml", SECRET_TREE, .dedicated = true },
	{ "*secrets.json", SECRET_TREE, .unasked = true },
	{ "*secrets.y*ml", SECRET_TREE, .unasked = true },
	{ "*credentials.json", SECRET_TREE, .unasked = true },
	{ "*credentials.y*ml", SECRET_TREE, .unasked = true },
	{ "secrets.*.json", SECRET_TREE, .dedicated = true, .unasked = true },
	{ "secrets.*.y*ml", SECRET_TREE, .dedicated = true, .unasked = true },
	{ "*secret.y*ml", SECRET_TREE, .unasked = true },
	{ "*secret.json", SECRET_TREE, .unasked = true },
	{ "client_secret*.json", .format = SECRET_TREE },
	{ "service?account.json", .format = SECRET_TREE },
	{ "serviceAccountKey.json", .format = SECRET_TREE },
	{ "*service?account*.json", SECRET_TREE, .unasked = true },
	{ "*firebase-adminsdk*.json", .format = SECRET_TREE },
	{ "*.tfvars.json", .format = SECRET_TREE },
	{ "*.tfstate", .format = SECRET_TREE },
	{ "*.tfstate.backup", .format = SECRET_TREE },
	{ "local.settings.json", .format = SECRET_TREE },
	{ "kubeconfig", .format = SECRET_TREE },
	{ "*.kubeconfig", .format = SECRET_TREE },
	{ ".dockercfg", .format = SECRET_TREE },
	{ "auth.json", SECRET_TREE, .unasked = true },
	{ "token.json", SECRET_TREE, .unasked = true },
	{ "database.yml", SECRET_TREE, .unasked = true },
	{ "application-local.y*ml", SECRET_TREE, .unasked = true },
	{ "appsettings.*.json", SECRET_TREE, .unasked = true },
	{ "*.tfrc.json", SECRET_TREE, .unasked = true },
	{ ".yarnrc.yml", SECRET_TREE, .unasked = true },

	{ ".netrc", .format = SECRET_NETRC },
	{ "_netrc", .format = SECRET_NETRC },
	{ ".pgpass", .format = SECRET_PGPASS },
	{ ".git-credentials", .format = SECRET_BARE },
	{ ".vault-token", .format = SECRET_BARE },
	{ ".vault?pass*", .format = SECRET_BARE },
	{ "id_rsa", .format = SECRET_BARE },
	{ "id_dsa", .format = SECRET_BARE },
	{ "id_ecdsa", .format = SECRET_BARE },
	{ "id_ed25519", .format = SECRET_BARE },
	{ "*.key", .format = SECRET_BARE },
	{ "*.p8", .format = SECRET_BARE },
	{ "*key.pem", .format = SECRET_BARE },
	{ "*deploy?key", SECRET_BARE, .unasked = true },
	{ "*.pem", SECRET_BARE, .unasked = true },
	{ 0 },
};

const char *const secret_templates[] = {
	"*.example",	   "*.sample",	     "*.template",	 "*.dist",
	"*.tmpl",	   "*.tpl",	     ".env.schema",	 "*.env?example",
	"*.env?sample",	   "*.env?template", "*.example.local",	 "*.sample.local",
	"*example.env",	   "*sample.env",    "*template.env",	 "*example.tfvars",
	"*sample.tfvars",  "*.example.json", "*.example.yaml",	 "*.example.yml",
	"*.env.example.*", "*.env.sample.*", "*.env.template.*", NULL,
};

static struct pattern patterns[COUNT(secret_files) - 1];

static void prepare_patterns(void)
{
	for (size_t i = 0; i < COUNT(patterns); i++)
		patterns[i] = pattern_of(secret_files[i].pattern, strlen(secret_files[i].pattern));
}

static bool is_template(const char *name)
{
	const char *const *pattern = secret_templates;
	while (*pattern && !pattern_match_str(*pattern, name))
		pattern++;
	return *pattern;
}

/* `vite.env.d.ts` is a program, and `locales/en/auth.json` has words for "password". */
static bool is_lookalike(const char *path, const char *name)
{
	static const char *const places[] = { "/locales/", "/i18n/", "/lang/", "/translations/",
					      "/messages/" };
	const char *extension = strrchr(name, '.') ?: "";
	for (size_t i = 0; str_eq(extension, ".json") && i < COUNT(places); i++)
		if (strstr(path, places[i]))
			return true;
	return among(".ts .js .mjs .cjs .py .rb .go .rs .c .h .md", extension);
}

/* Docker Compose reads each secret from a file of its own, mostly in a directory of this name. */
static bool is_in_secrets_directory(const char *path, const char *name)
{
	static const char directory[] = "secrets/";
	size_t size = strlen(directory);
	return (size_t)(name - path) >= size && str_after(name - size, directory) &&
	       (!strchr(name, '.') || str_ends(name, ".txt"));
}

const struct secret_file *secret_file_of(const char *path)
{
	static const struct secret_file lone = { "*", SECRET_BARE, .unasked = true };
	static pthread_once_t prepared = PTHREAD_ONCE_INIT;
	pthread_once(&prepared, prepare_patterns);
	const char *name = path_name(path);
	size_t size = strlen(name);
	for (size_t i = 0; i < COUNT(patterns); i++)
		if (pattern_match(&patterns[i], name, size))
			return is_template(name) || is_lookalike(path, name) ? NULL
									     : &secret_files[i];
	return is_in_secrets_directory(path, name) ? &lone : NULL;
}
