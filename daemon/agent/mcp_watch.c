/* What a turn knows of its MCP servers, which come and go while it runs. */
#include "daemon/agent/mcp_watch.h"

#include "common/mem.h"
#include "daemon/agent/turn.h"
#include "daemon/mcp/catalog.h"
#include "daemon/mcp/pool.h"

static void warn_once(struct mcp_watch *w, const struct mcp_server *s, const char *session)
{
	bool failed = s->state == MCP_FAILED;
	AUTO(mem) char *subject = xformat("%d %s", failed, s->name);
	if (strv_has(&w->warned, subject))
		return;
	AUTO(mem)
	char *warning = failed ? xformat("MCP server %s failed: %s", s->name, s->error)
			       : catalog_warning(s->name, s->tools);
	if (!warning)
		return;
	turn_warn(session, warning);
	strv_add(&w->warned, subject);
}

bool mcp_watch_look(struct mcp_watch *w, struct authority *a, const char *session)
{
	AUTO(mcp_servers) struct mcp_servers all = { 0 };
	mcp_pool_all(a, &all);
	bool first = !TAKE(w->begun, true);
	uint64_t revision = 0;
	for (size_t i = 0; i < all.count; i++) {
		struct mcp_server *s = all.items[i];
		warn_once(w, s, session);
		if (first)
			mcp_server_revive(s);
		revision += s->revision;
	}
	return TAKE(w->revision, revision) != revision;
}

void drop_mcp_watch(struct mcp_watch *w)
{
	drop_strv(&w->warned);
}

void mcp_watch_add_notice(struct authority *a, struct buf *out)
{
	AUTO(mcp_servers) struct mcp_servers all = { 0 };
	mcp_pool_all(a, &all);
	for (size_t i = 0; i < all.count; i++) {
		const struct mcp_server *s = all.items[i];
		if (s->state == MCP_FAILED && !s->tools)
			buf_printf(out, "\nMCP server %s could not be started.\n", s->name);
		else if (s->state == MCP_STARTING && !s->tools)
			buf_printf(out,
				   "\nMCP server %s is starting, and its tools will appear. If you "
				   "need them now, list_mcp_resources waits for it.\n",
				   s->name);
	}
}
