/* A blueprint: the encoded setup for a policy, as the disk is now. */
#include "broker/linux/blueprint.h"

#include "broker/linux/private_dirs.h"
#include "broker/linux/seccomp_filter.h"
#include "broker/linux/socket_isolation.h"
#include "broker/linux/survey.h"
#include "common/mem.h"

static enum network network_of(const struct sandbox_policy *p)
{
	if (p->network)
		return NETWORK_HOST;
	if (p->loopback)
		return NETWORK_SESSION_LOOPBACK;
	return p->allowed_domains.count ? NETWORK_OWN_LOOPBACK : NETWORK_NONE;
}

static void add_gone(const struct strv *paths, bool directory, struct places *places)
{
	STRV_EACH (path, paths)
		if (access(path, F_OK) < 0 && errno != EACCES)
			*PUSH(places->items, places->count) = (struct place){
				.path = xstrdup(path), .roles = ROLE_GONE, .directory = directory
			};
}

bool blueprint_draw(const struct sandbox_policy *p, bool native,
		    const struct overlay_secrets *secrets, bool *gone, struct buf *out,
		    struct err *e)
{
	AUTO(places) struct places places = { 0 };
	AUTO(setup) struct setup s = { 0 };
	if (!native) {
		add_gone(&secrets->files, false, &places);
		add_gone(&secrets->directories, true, &places);
		*gone = places.count;
		if (!survey(p, &places, e))
			return false;
		s = (struct setup){
			.confined = true,
			.network = network_of(p),
			.proxy = !p->network && p->allowed_domains.count,
			.isolation = socket_isolation_best(),
			.max_processes = p->max_processes,
			.max_tmp_bytes = p->max_tmp_bytes,
			.max_memory_bytes = p->max_memory_bytes,
		};
		plan_make(&places, &s.plan);
		if (!private_dirs_make_layers(&s.plan, e) ||
		    !filter_compile(s.network != NETWORK_NONE, s.isolation, &s.filter, e))
			return false;
	}
	setup_encode(&s, out);
	return true;
}

void blueprint_warm(void)
{
	AUTO(buf) struct buf filter = { 0 };
	struct err ignored;
	filter_compile(false, socket_isolation_best(), &filter, &ignored);
}
