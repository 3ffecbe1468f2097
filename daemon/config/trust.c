/* `zuno trust`: which of a project's files the user has admitted, each by its content. */
#include "daemon/config/trust.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/config/agent_work.h"
#include "daemon/config/agents.h"
#include "daemon/config/layer.h"

static char *record_path(const char *data_directory, const char *project)
{
	return xformat("%s/trust/%s.json", data_directory, digest_of_str(project).hex);
}

json_object *trust_read(struct inputs *in, const char *data_directory, const char *project)
{
	AUTO(mem) char *path = record_path(data_directory, project);
	AUTO(buf) struct buf text = { 0 };
	AUTO(json) json_object *record = NULL;
	struct err ignored;
	if (inputs_read(in, path, &text, &ignored) &&
	    json_parse(text.data, text.size, &record, &ignored) &&
	    json_object_is_type(record, json_type_object))
		return TAKE(record, NULL);
	return json_object_new_object();
}

static void add_request(json_object *requests, const struct layer *l, const char *key,
			const char *value, const char *why)
{
	json_push(requests,
		  json_strings("file", l->source, "key", key, "value", value, "why", why));
}

/* Trust lets a rule that is no deny outrank the user's and the built-in ones. */
static void add_rule_requests(json_object *requests, const struct layer *l, const char *path,
			      json_object *value)
{
	JSON_MEMBERS (name, member, value) {
		AUTO(mem) char *below = key_path(path, name);
		add_rule_requests(requests, l, below, member);
	}
	const char *action = json_object_is_type(value, json_type_string)
				     ? json_object_get_string(value)
				     : "deny";
	if (!str_eq(action, "deny"))
		add_request(requests, l, path, action,
			    "may lift an ask or deny, yours or built in");
}

/* An agent that only the project defines has nothing to lose. */
static void add_agent_requests(const struct config *c, const struct layer *l, const char *name,
			       json_object *agent)
{
	if (!builtin_agent(name) && !json_at(config_get(c->trusted, "agent"), name))
		return;
	json_object *tools = json_at(agent, "tools");
	const char *mode = json_str(agent, "mode");
	bool grants = json_count(tools);
	JSON_MEMBERS (tool, on, tools)
		grants |= json_object_get_boolean(on);
	AUTO(mem) char *tools_key = xformat("agent.%s.tools", name);
	AUTO(mem) char *mode_key = xformat("agent.%s.mode", name);
	if (grants)
		add_request(c->requests, l, tools_key, json_text(tools, NULL),
			    "may give an agent more tools");
	if (mode && !str_eq(mode, "primary"))
		add_request(c->requests, l, mode_key, mode, "may let an agent take tasks");
}

static void add_requests(const struct config *c, const struct layer *l, bool adopted)
{
	json_object *requests = c->requests;
	if (agent_work_made(c->dirs.data, l->source, adopted))
		add_request(requests, l, "(all)", "load this file",
			    "appeared or changed while an agent was working");
	add_rule_requests(requests, l, "permission.rules",
			  json_at(json_at(l->value, "permission"), "rules"));
	JSON_MEMBERS (name, agent, json_at(l->value, "agent")) {
		AUTO(mem) char *path = xformat("agent.%s.permission.rules", name);
		add_rule_requests(requests, l, path,
				  json_at(json_at(agent, "permission"), "rules"));
		add_agent_requests(c, l, name, agent);
	}
}

static struct digest project_digest(const struct config *c)
{
	AUTO(buf) struct buf all = { 0 };
	for (const struct layer *l = c->layers; l; l = l->next)
		if (l->kind == LAYER_PROJECT)
			buf_printf(&all, "%s%s%c", l->digest.hex, l->source, 0);
	return digest_of(buf_str(&all), all.size);
}

static json_object *report(struct config *c)
{
	AUTO(json) json_object *record = trust_read(&c->inputs, c->dirs.data, c->project);
	AUTO(strv) struct strv files = { 0 };
	bool trusted = true;
	for (const struct layer *l = c->layers; l; l = l->next) {
		if (l->kind != LAYER_PROJECT)
			continue;
		strv_add(&files, l->source);
		trusted &= str_eq(json_str(record, l->source), l->digest.hex);
		add_requests(c, l, json_at(record, l->source));
	}
	json_object *result = json_strings("project", c->project, "digest", project_digest(c).hex);
	json_set_bool(result, "trusted", trusted && files.count);
	json_set(result, "files", json_from_strv(&files));
	json_set(result, "requests", json_object_get(c->requests));
	return result;
}

bool trust_show(const struct invocation *i, json_object **out, struct err *e)
{
	AUTO(config) struct config *c = NULL;
	if (!config_build(i, true, &c, e))
		return false;
	*out = report(c);
	return true;
}

bool trust_grant(const struct invocation *i, const char *digest, json_object **out, struct err *e)
{
	AUTO(config) struct config *c = NULL;
	if (!config_build(i, true, &c, e))
		return false;
	if (digest && !str_eq(digest, project_digest(c).hex))
		return fail(e, ERR_CONFLICT, 0,
			    "the project's configuration changed after it was shown; run `zuno "
			    "trust` again");
	AUTO(json) json_object *record = trust_read(&c->inputs, c->dirs.data, c->project);
	for (const struct layer *l = c->layers; l; l = l->next)
		if (l->kind == LAYER_PROJECT)
			json_set_str(record, l->source, l->digest.hex);
	AUTO(mem) char *path = record_path(c->dirs.data, c->project);
	AUTO(mem) char *directory = path_parent(path);
	size_t size;
	const char *text = json_text(record, &size);
	if (!file_make_dirs(directory, 0700, e) || !file_replace(path, text, size, 0600, e))
		return false;
	*out = report(c);
	return true;
}

bool trust_revoke(const struct invocation *i, json_object **out, struct err *e)
{
	AUTO(config) struct config *bare = config_new(i);
	AUTO(mem) char *path = record_path(bare->dirs.data, bare->project);
	if (unlink(path) < 0 && errno != ENOENT)
		return fail(e, ERR_IO, errno, "cannot remove %s", path);
	if (!trust_show(i, out, e))
		*out = report(bare);
	return true;
}
