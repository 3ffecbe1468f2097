/* The MCP servers that run, and which of them a session has. */
#include "daemon/mcp/pool.h"

#include "common/mem.h"
#include "daemon/base/digest.h"
#include "daemon/base/host.h"
#include "daemon/sandbox/policy.h"

enum { IDLE_MS = 30 * 60 * 1000, SWEEP_MS = 60 * 1000, SERVERS_KEPT = 32, CROWDED_IDLE_MS = 10000 };

static LIST_HEAD(, mcp_server) servers;
static uv_timer_t sweeper;

json_object *mcp_entries_with_disabled(const struct authority *a)
{
	json_object *layers[] = { config_get(a->config, "mcp"), a->invocation->mcp };
	json_object *entries = NULL;
	for (size_t i = 0; i < COUNT(layers) && !a->invocation->no_mcp; i++) {
		JSON_MEMBERS (name, entry, layers[i]) {
			entries = entries ?: json_object_new_object();
			json_set(entries, name, json_object_get(entry));
		}
	}
	return entries;
}

json_object *mcp_entries(const struct authority *a)
{
	json_object *entries = mcp_entries_with_disabled(a);
	JSON_MEMBERS (name, entry, entries)
		if (config_entry_is_off(entry))
			json_object_object_del(entries, name);
	return entries;
}

static const char *owner(const struct authority *a, const char *name, json_object *entry)
{
	if (json_flag(entry, "sandbox"))
		return a->policy.confinement.session;
	return json_at(a->invocation->mcp, name) ? (a->parent ?: a)->policy.confinement.session
						 : NULL;
}

/* Everything that decides how the server is started, less what a shell changes by itself. */
static char *key_for(const struct authority *a, const char *name, json_object *entry)
{
	static const char *const volatiles[] = { "_", "OLDPWD", "SHLVL" };
	AUTO(strv) struct strv parts = { 0 };
	mcp_server_environment(a, entry, &parts);
	for (size_t i = 0; i < COUNT(volatiles); i++)
		env_set(&parts, volatiles[i], NULL);
	strv_sort(&parts);
	strv_push(&parts,
		  xformat("%s %s %s %o %s", name, json_text(entry, NULL), a->invocation->directory,
			  a->invocation->umask, a->invocation->limits ?: ""));
	if (json_flag(entry, "sandbox")) {
		AUTO(policy) struct sandbox_policy policy = { 0 };
		AUTO(buf) struct buf encoded = { 0 };
		policy_for(&a->policy, POLICY_COMMAND, &policy);
		policy_encode(&policy, &encoded);
		strv_push(&parts, xformat("%d %s", a->resolution.kind,
					  digest_of(encoded.data, encoded.size).hex));
	}
	return strv_join(&parts, "\n");
}

static void retire(struct mcp_server *s)
{
	LIST_REMOVE(s, link);
	mcp_server_close(s);
}

/* The list has the latest used first. */
static void pool_on_sweep(UNUSED uv_timer_t *timer)
{
	uint64_t now = uv_now(uv_default_loop());
	size_t place = 0;
	for (struct mcp_server *s = LIST_FIRST(&servers), *next; s; s = next) {
		next = LIST_NEXT(s, link);
		uint64_t limit_ms = ++place > SERVERS_KEPT ? CROWDED_IDLE_MS : IDLE_MS;
		if (LIST_EMPTY(&s->requests.open) && now - s->used_ms > limit_ms)
			retire(s);
	}
	if (LIST_EMPTY(&servers))
		uv_timer_stop(&sweeper);
}

struct mcp_server *mcp_pool_get(struct authority *a, const char *name, json_object *entry)
{
	if (config_entry_is_off(entry))
		return NULL;
	AUTO(mem) char *key = key_for(a, name, entry);
	struct id session = id_from(owner(a, name, entry));
	struct mcp_server *s;
	LIST_FOREACH (s, &servers, link)
		if (str_eq(s->session.text, session.text) && str_eq(s->key, key))
			break;
	if (s) {
		LIST_REMOVE(s, link);
	} else {
		s = mcp_server_start(name, entry, a);
		s->key = TAKE(key, NULL);
		s->session = session;
		if (!sweeper.loop)
			uv_timer_init(uv_default_loop(), &sweeper);
		uv_timer_start(&sweeper, pool_on_sweep, 0, SWEEP_MS);
	}
	LIST_INSERT_HEAD(&servers, s, link);
	s->used_ms = uv_now(uv_default_loop());
	return s;
}

void mcp_pool_all(struct authority *a, struct mcp_servers *out)
{
	AUTO(json) json_object *entries = mcp_entries(a);
	if (!contract_may_grant_runtime(a->contract))
		return;
	JSON_MEMBERS (name, entry, entries)
		*PUSH(out->items, out->count) = mcp_pool_get(a, name, entry);
}

void drop_mcp_servers(struct mcp_servers *all)
{
	free(all->items);
}

static void pool_on_authority(UNUSED void *data, struct authority *take_a,
			      UNUSED const struct err *e)
{
	AUTO(authority) struct authority *a = take_a;
	AUTO(mcp_servers) struct mcp_servers all = { 0 };
	if (a && !host.draining)
		mcp_pool_all(a, &all);
}

void mcp_pool_warm(struct invocation *i, const struct config *c, const char *session,
		   const char *agent)
{
	if (json_first_member(config_get(c, "mcp")) || json_first_member(i->mcp))
		authority_load(&(struct authority_request){ i, session, .agent = agent },
			       pool_on_authority, NULL);
}

/* Closing calls back, which can change the list, so the search starts over after each. */
void mcp_pool_release(const char *session)
{
	for (struct mcp_server *s = LIST_FIRST(&servers); s;) {
		bool chosen = !session || str_eq(s->session.text, session);
		if (chosen)
			retire(s);
		s = chosen ? LIST_FIRST(&servers) : LIST_NEXT(s, link);
	}
}
