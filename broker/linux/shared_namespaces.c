/* Namespaces that several sandboxes share: a session's loopback, and the overlay of each cache. */
#include "broker/linux/shared_namespaces.h"

#include "broker/linux/child.h"
#include "broker/linux/namespace.h"
#include "common/mem.h"
#include "common/path.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <uv.h>

enum { UNUSED_LIFE_MS = 10 * 1000 };

struct shared {
	LIST_ENTRY(shared) link;
	uv_timer_t timer; /* runs while nothing uses it */
	unsigned users;
	int fd;	      /* -1 for a cache that could not be overlaid */
	int settings; /* the overlay's, or -1 */
	uint64_t serial;
	char *key;
	char *overlay;	     /* where it is mounted; NULL for a loopback */
	struct object lower; /* the host's directory under the overlay */
	/* All that any sandbox has hidden in the overlay. */
	struct strv hidden_files, hidden_directories;
};

static LIST_HEAD(, shared) all;

static struct shared *find(const char *key)
{
	struct shared *s;
	LIST_FOREACH (s, &all, link)
		if (str_eq(s->key, key))
			break;
	return s;
}

static struct shared *add(const char *key, int take_fd)
{
	static uint64_t last_serial;
	struct shared *s = NEW(struct shared);
	s->serial = ++last_serial;
	s->settings = -1;
	s->key = xstrdup(key);
	s->fd = take_fd;
	uv_timer_init(uv_default_loop(), &s->timer);
	LIST_INSERT_HEAD(&all, s, link);
	return s;
}

static void shared_on_close(uv_handle_t *handle)
{
	struct shared *s = OWNER(handle, struct shared, timer);
	free(s->key);
	free(s->overlay);
	drop_strv(&s->hidden_files);
	drop_strv(&s->hidden_directories);
	free(s);
}

static void shared_close(struct shared *s)
{
	LIST_REMOVE(s, link);
	drop_fd(&s->fd);
	drop_fd(&s->settings);
	uv_close((uv_handle_t *)&s->timer, shared_on_close);
}

static void shared_on_expiry(uv_timer_t *timer)
{
	shared_close(OWNER(timer, struct shared, timer));
}

static void hold(struct share *share, struct shared *s)
{
	s->users++;
	uv_timer_stop(&s->timer);
	*PUSH(share->items, share->count) = s;
}

static bool hold_loopback(struct share *share, const char *session, struct err *e)
{
	AUTO(mem) char *key = xformat("loopback %s", session);
	struct shared *s = find(key);
	int fd = s ? -1 : namespace_make_loopback(e);
	if (!s && fd < 0)
		return false;
	hold(share, s ?: add(key, fd));
	return true;
}

static bool is_overlay(const struct shared *s)
{
	return s->overlay && s->fd >= 0;
}

static void note_hidden(struct shared *s, const struct plan *plan, const struct mount *cache)
{
	for (const struct mount *m = cache + 1;
	     m < plan->mounts + plan->count && path_within(m->target, cache->target); m++) {
		struct strv *list = m->directory ? &s->hidden_directories : &s->hidden_files;
		if (mount_hides(m->kind) && plan->mounts[m->parent].kind == MOUNT_CACHE &&
		    !strv_has(list, m->target))
			strv_add(list, m->target);
	}
}

static void add_gone(const struct strv *paths, bool directory, struct places *places)
{
	STRV_EACH (path, paths)
		if (access(path, F_OK) < 0 && errno != EACCES)
			*PUSH(places->items, places->count) = (struct place){
				.path = xstrdup(path), .roles = ROLE_GONE, .directory = directory
			};
}

void share_add_gone(struct places *places)
{
	const struct shared *s;
	LIST_FOREACH (s, &all, link) {
		add_gone(&s->hidden_files, false, places);
		add_gone(&s->hidden_directories, true, places);
	}
}

bool share_has_gone(void)
{
	AUTO(places) struct places gone = { 0 };
	share_add_gone(&gone);
	return gone.count;
}

void share_close_unused_overlays(void)
{
	for (struct shared *s = LIST_FIRST(&all), *next; s; s = next) {
		next = LIST_NEXT(s, link);
		if (s->overlay && !s->users)
			shared_close(s);
	}
}

/* The kernel allows one overlay for an upper directory, so that directory is the key. */
static void hold_overlay(struct share *share, const struct plan *plan, const struct mount *cache,
			 bool joinable)
{
	struct stat upper;
	if (stat(cache->source, &upper) < 0)
		return;
	AUTO(mem) char *key = xformat("overlay %ju %s", (uintmax_t)upper.st_ino, cache->source);
	struct shared *s = find(key);
	if (s && !s->users && !object_eq(s->lower, cache->object))
		shared_close(TAKE(s, NULL));
	if (!s) {
		s = add(key, -1);
		if (joinable)
			s->fd = namespace_make_overlay(cache->target, cache->source, &s->settings);
		s->overlay = xstrdup(cache->source);
		s->lower = cache->object;
	}
	if (is_overlay(s))
		note_hidden(s, plan, cache);
	hold(share, s);
}

static bool is_cache(const struct mount *m)
{
	return m->kind == MOUNT_CACHE && !m->pin;
}

bool share_acquire(const char *launcher, const struct setup *s, const char *session, bool trial,
		   struct share *out, struct err *e)
{
	bool loopback = s->network == NETWORK_SESSION_LOOPBACK;
	for (const struct mount *m = s->plan.mounts; m < s->plan.mounts + s->plan.count; m++)
		if (m->kind == MOUNT_HELD)
			strv_add(&out->held_links, m->target);
	if (trial && !loopback && !namespace_assembles())
		return true;
	bool joinable = namespace_init(launcher, e);
	if (!joinable && out->held_links.count)
		return fail_in(e,
			       "%s is a symbolic link that cannot be protected; put the real file "
			       "in its place",
			       out->held_links.items[0]);
	if (loopback && (!joinable || !hold_loopback(out, session, e)))
		return fail_in(e, "sandbox.loopback cannot be provided");
	out->guard_devices = geteuid() == 0 && joinable;
	out->assembled = joinable && namespace_assembles();
	for (size_t i = 0; i < s->plan.count; i++)
		if (is_cache(&s->plan.mounts[i]))
			hold_overlay(out, &s->plan, &s->plan.mounts[i], joinable);
	share_refresh(out);
	return true;
}

static bool has_overlay(const struct share *share)
{
	for (size_t i = 0; i < share->count; i++)
		if (is_overlay(share->items[i]))
			return true;
	return false;
}

bool share_enter(const struct share *share)
{
	bool mounts = share->assembled || share->guard_devices || share->held_links.count ||
		      has_overlay(share);
	bool loopback = share->count && !share->items[0]->overlay;
	if (!mounts && !loopback)
		return true;
	if (!namespace_join(loopback ? share->items[0]->fd : -1, mounts))
		return false;
	for (size_t i = 0; i < share->count; i++) {
		const struct shared *s = share->items[i];
		if (is_overlay(s) && !namespace_import_overlay(s->fd, s->overlay))
			return false;
	}
	STRV_EACH (link, &share->held_links)
		if (!namespace_hold_link(link))
			return false;
	return !share->guard_devices || namespace_guard_devices();
}

void share_refresh(const struct share *share)
{
	for (size_t i = 0; i < share->count; i++)
		if (is_overlay(share->items[i]))
			namespace_refresh_overlay(share->items[i]->settings);
}

void share_identify(const struct share *share, struct buf *out)
{
	buf_add_char(out, share->guard_devices);
	for (size_t i = 0; i < share->count; i++)
		buf_add(out, &share->items[i]->serial, sizeof(uint64_t));
}

void drop_share(struct share *share)
{
	for (size_t i = 0; i < share->count; i++)
		if (--share->items[i]->users == 0)
			uv_timer_start(&share->items[i]->timer, shared_on_expiry, UNUSED_LIFE_MS,
				       0);
	free(share->items);
	drop_strv(&share->held_links);
	*share = (struct share){ 0 };
}
