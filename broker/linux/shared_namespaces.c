/* Namespaces that several sandboxes share: a session's loopback, and the overlay of each cache. */
#include "broker/linux/shared_namespaces.h"

#include "broker/linux/assembly.h"
#include "broker/linux/namespace.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"

#include <assert.h>
#include <inttypes.h>
#include <uv.h>

#define NO_ENTRY "this host forbids joining a user namespace"

enum { UNUSED_LIFE_MS = 10 * 1000 };

struct shared {
	LIST_ENTRY(shared) link;
	uv_timer_t timer; /* runs while nothing uses it */
	unsigned users;
	char *key;
	struct task *making; /* NULL once it is made, or has failed */
	char *problem;	     /* why it has failed; the next sandbox then tries anew */
	int fd;		     /* -1 until it is made, and for a cache that could not be overlaid */
	/* The rest is for an overlay. */
	char *upper;	     /* where it is mounted */
	struct object lower; /* the host's directory under it */
	int settings;
	struct overlay_secrets secrets;
};

static LIST_HEAD(, shared) all;
static LIST_HEAD(, share) holders;
static enum namespace_support support; /* known once the user namespace is made */

static struct shared *find(const char *key)
{
	struct shared *s;
	LIST_FOREACH (s, &all, link)
		if (!s->problem && str_eq(s->key, key))
			break;
	return s;
}

static struct shared *add(const char *key)
{
	struct shared *s = NEW(struct shared);
	s->fd = s->settings = -1;
	s->key = xstrdup(key);
	uv_timer_init(uv_default_loop(), &s->timer);
	LIST_INSERT_HEAD(&all, s, link);
	return s;
}

static void shared_on_close(uv_handle_t *handle)
{
	struct shared *s = OWNER(handle, struct shared, timer);
	free(s->key);
	free(s->problem);
	free(s->upper);
	drop_overlay_secrets(&s->secrets);
	free(s);
}

static void shared_close(struct shared *s)
{
	assert(!s->users);
	LIST_REMOVE(s, link);
	task_cancel(s->making);
	drop_fd(&s->fd);
	drop_fd(&s->settings);
	uv_close((uv_handle_t *)&s->timer, shared_on_close);
}

static void shared_on_expiry(uv_timer_t *timer)
{
	shared_close(OWNER(timer, struct shared, timer));
}

static void hold(struct shared *s)
{
	s->users++;
	uv_timer_stop(&s->timer);
}

static void shared_on_made(void *data, struct frame *answer, const char *problem)
{
	struct shared *s = data;
	s->making = NULL;
	if (answer) {
		s->fd = TAKE(answer->fds[0], -1);
		s->settings = s->upper ? TAKE(answer->fds[1], -1) : -1;
	} else if (s->upper) {
		log_line(LOG_WARNING, "%s", problem);
	} else {
		s->problem = xstrdup(problem);
	}
	struct share *share;
	LIST_FOREACH (share, &holders, link)
		share->on_progress(share);
}

/* The user namespace is kept for as long as the broker lives. */
static void user_on_made(void *data, struct frame *answer, const char *problem)
{
	if (answer) {
		support = answer->id;
		hold(data);
	}
	shared_on_made(data, answer, problem);
}

static void add_item(struct share *share, struct shared *s)
{
	hold(s);
	*PUSH(share->items, share->count) = s;
}

static struct shared *user_namespace(void)
{
	struct shared *s = find("user");
	if (!s) {
		s = add("user");
		s->making = task_start(&namespace_user_task, &(struct frame){ 0 }, user_on_made, s);
	}
	return s;
}

static void make(struct shared *s, const struct task_kind *kind, const void *order)
{
	struct frame question = { .data = order, .fds = { user_namespace()->fd }, .fd_count = 1 };
	s->making = task_start(kind, &question, shared_on_made, s);
}

static struct shared *loopback(const char *session)
{
	AUTO(mem) char *key = xformat("loopback %s", session ?: "");
	struct shared *s = find(key);
	if (!s)
		make(s = add(key), &namespace_loopback_task, NULL);
	return s;
}

static void note_secrets(struct shared *s, const struct plan *plan, const struct mount *cache)
{
	for (const struct mount *m = cache + 1;
	     m < plan->mounts + plan->count && path_within(m->target, cache->target); m++)
		if (mount_hides(m->kind) && plan->mounts[m->parent].kind == MOUNT_CACHE)
			strv_add_once(m->directory ? &s->secrets.directories : &s->secrets.files,
				      m->target);
}

/* The kernel allows one overlay for an upper directory, so that directory is the key. */
static struct shared *overlay(const struct plan *plan, const struct mount *cache)
{
	AUTO(mem) char *key = xformat("overlay %" PRIu64 " %s", cache->layer_inode, cache->source);
	struct shared *s = find(key);
	if (s && !s->users && !object_eq(s->lower, cache->object))
		shared_close(TAKE(s, NULL));
	if (!s) {
		s = add(key);
		s->upper = xstrdup(cache->source);
		s->lower = cache->object;
		make(s, &namespace_overlay_task,
		     &(struct overlay_layers){ cache->target, cache->source });
	}
	note_secrets(s, plan, cache);
	return s;
}

static bool is_overlay(const struct shared *s)
{
	return s->upper && s->fd >= 0;
}

/* Where nothing can be shared, a policy that depends on it is refused rather than weakened. */
static bool can_do_without(const struct setup *s, struct err *e)
{
	for (const struct mount *m = s->plan.mounts; m < s->plan.mounts + s->plan.count; m++)
		if (m->kind == MOUNT_HELD)
			return fail(e, ERR_SANDBOX, 0,
				    "%s is a symbolic link that cannot be protected; put the real "
				    "file in its place: " NO_ENTRY,
				    m->target);
	return s->network != NETWORK_SESSION_LOOPBACK ||
	       fail(e, ERR_SANDBOX, 0, "sandbox.loopback cannot be provided: " NO_ENTRY);
}

static enum share_state state_of(const struct share *share, struct err *e)
{
	for (size_t i = 0; i < share->count; i++) {
		if (share->items[i]->making)
			return SHARE_PENDING;
		if (share->items[i]->problem) {
			err_set(e, ERR_SANDBOX, 0, "%s", share->items[i]->problem);
			return SHARE_FAILED;
		}
	}
	return SHARE_READY;
}

enum share_state share_acquire(struct share *share, const struct setup *s, const char *session,
			       struct err *e)
{
	if (!share->count) {
		LIST_INSERT_HEAD(&holders, share, link);
		add_item(share, user_namespace());
	}
	/* The others are made inside the user namespace, so they wait for it. */
	enum share_state state = state_of(share, e);
	if (state != SHARE_READY || TAKE(share->listed, true))
		return state;
	if (support == NAMESPACE_NO_ENTRY)
		return can_do_without(s, e) ? SHARE_READY : SHARE_FAILED;
	if (s->network == NETWORK_SESSION_LOOPBACK)
		add_item(share, loopback(session));
	for (const struct mount *m = s->plan.mounts; m < s->plan.mounts + s->plan.count; m++)
		if (mount_is_cache(m))
			add_item(share, overlay(&s->plan, m));
	return state_of(share, e);
}

int *share_list_fds(const struct share *share, size_t *count)
{
	int *fds = NULL;
	*count = 0;
	for (size_t i = 0; i < share->count; i++) {
		*PUSH(fds, *count) = share->items[i]->fd;
		*PUSH(fds, *count) = share->items[i]->settings;
	}
	return fds;
}

void share_refresh(const struct share *share)
{
	for (size_t i = 0; i < share->count; i++)
		if (is_overlay(share->items[i]))
			namespace_refresh_overlay(share->items[i]->settings);
}

static bool join(const struct share *share, const struct setup *s)
{
	int network = s->network == NETWORK_SESSION_LOOPBACK ? share->items[1]->fd : -1;
	if (!namespace_join(share->items[0]->fd, network, true))
		return false;
	for (size_t i = 0; i < share->count; i++)
		if (is_overlay(share->items[i]) &&
		    !namespace_import_overlay(share->items[i]->fd, share->items[i]->upper))
			return false;
	for (const struct mount *m = s->plan.mounts; m < s->plan.mounts + s->plan.count; m++)
		if (m->kind == MOUNT_HELD && !namespace_hold_link(m->target))
			return false;
	return geteuid() != 0 || namespace_guard_devices();
}

bool share_enter(const struct share *share, const struct setup *s, bool *assembled, struct err *e)
{
	assert(share->listed);
	*assembled = support == NAMESPACE_ASSEMBLE;
	share_refresh(share);
	if (support != NAMESPACE_NO_ENTRY && !join(share, s))
		return fail(e, ERR_SANDBOX, errno, "cannot join the shared namespaces");
	return !*assembled || assembly_build(&s->plan, s->max_tmp_bytes, e);
}

void drop_share(struct share *share)
{
	if (share->count)
		LIST_REMOVE(share, link);
	for (size_t i = 0; i < share->count; i++)
		if (--share->items[i]->users == 0)
			uv_timer_start(&share->items[i]->timer, shared_on_expiry, UNUSED_LIFE_MS,
				       0);
	free(share->items);
	*share = (struct share){ 0 };
}

struct overlay_secrets share_list_secrets(void)
{
	struct overlay_secrets list = { 0 };
	const struct shared *s;
	LIST_FOREACH (s, &all, link) {
		if (!is_overlay(s))
			continue;
		strv_extend(&list.files, s->secrets.files.items);
		strv_extend(&list.directories, s->secrets.directories.items);
	}
	return list;
}

void share_close_unused_overlays(void)
{
	for (struct shared *s = LIST_FIRST(&all), *next; s; s = next) {
		next = LIST_NEXT(s, link);
		if (s->upper && !s->users)
			shared_close(s);
	}
}
