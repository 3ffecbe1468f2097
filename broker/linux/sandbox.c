/* One init, in a sandbox or not, as the broker sees it. */
#include "broker/linux/sandbox.h"

#include "broker/base/mount_table.h"
#include "broker/base/pair.h"
#include "broker/linux/arguments.h"
#include "broker/linux/assembly.h"
#include "broker/linux/child.h"
#include "broker/linux/launcher.h"
#include "broker/linux/private_dirs.h"
#include "broker/linux/seccomp_filter.h"
#include "broker/linux/shared_namespaces.h"
#include "broker/linux/socket_isolation.h"
#include "broker/linux/survey.h"
#include "broker/linux/template.h"
#include "common/mem.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/pidfd.h>

enum {
	ERRORS_MAX = 4096,
	/* Each has three descriptors in transit. Once a user has more of those than a process may
	 * open, usually 1,024, that process can pass on none. */
	AWAITED_COPIES_MAX = 128,
};

struct sandbox {
	struct child child;	   /* for one that is no copy */
	struct template *template; /* for a copy... */
	int pidfd;		   /* ...and its init, once that is born */
	struct share share;
	struct channel *channel;
	int control, errors, listener;
	bool ready, begun, reported;
	const struct buf *command;
	const struct sandbox_ops *ops;
	void *data;
};

static unsigned awaited_copies; /* asked for, and not yet born */

static enum network network_of(const struct sandbox_policy *p)
{
	if (p->network)
		return NETWORK_HOST;
	if (p->loopback)
		return NETWORK_SESSION_LOOPBACK;
	return p->allowed_domains.count ? NETWORK_OWN_LOOPBACK : NETWORK_NONE;
}

bool blueprint_draw(const struct sandbox_policy *p, bool native, struct blueprint *out,
		    struct err *e)
{
	struct setup *s = &out->setup;
	*out = (struct blueprint){ .session = p->session ?: "" };
	if (!native) {
		AUTO(places) struct places places = { 0 };
		if (!survey(p, &places, e))
			return false;
		*s = (struct setup){
			.confined = true,
			.network = network_of(p),
			.proxy = !p->network && p->allowed_domains.count,
			.isolation = socket_isolation_best(),
			.max_processes = p->max_processes,
			.max_tmp_bytes = p->max_tmp_bytes,
			.max_memory_bytes = p->max_memory_bytes,
			.cache_store = places.cache_store,
		};
		share_add_gone(&places);
		plan_make(&places, &s->plan);
		if (!filter_compile(s->network != NETWORK_NONE, s->isolation, &s->filter, e))
			return false;
	}
	setup_encode(s, &out->bytes);
	return true;
}

void blueprint_warm(void)
{
	AUTO(buf) struct buf filter = { 0 };
	struct err ignored;
	filter_compile(false, socket_isolation_best(), &filter, &ignored);
}

void drop_blueprint(struct blueprint *b)
{
	drop_setup(&b->setup);
	drop_buf(&b->bytes);
}

static void begin(struct sandbox *s)
{
	s->begun = true;
	channel_send(s->channel, &(struct frame){ .type = BROKER_RUN,
						  .data = s->command->data,
						  .size = s->command->size });
	s->ops->on_begun(s->data, TAKE(s->listener, -1));
}

static bool is_awaited(const struct sandbox *s)
{
	return s->template && s->pidfd < 0;
}

static void sandbox_on_frame(void *data, struct frame *f)
{
	struct sandbox *s = data;
	if (f->type == INIT_BORN && f->fd_count && is_awaited(s)) {
		s->pidfd = TAKE(f->fds[0], -1);
		awaited_copies--;
	} else if (f->type == INIT_READY && !s->ready) {
		s->ready = true;
		if (s->template)
			templates_excuse();
		s->listener = f->fd_count ? TAKE(f->fds[0], -1) : -1;
		if (s->command)
			begin(s);
	} else if (f->type == BROKER_STARTED && s->begun) {
		s->ops->on_started(s->data, f);
	} else if (f->type == BROKER_EXITED) {
		AUTO(outcome) struct outcome o = { 0 };
		s->reported = outcome_decode(f->data, f->size, &o);
		s->ops->on_end(s->data, &o);
	}
}

/* The init left without a word. What it, or bubblewrap, printed is the only clue. */
static void sandbox_on_end(void *data, const char *problem)
{
	struct sandbox *s = data;
	char printed[ERRORS_MAX];
	ssize_t size = pread(s->errors, printed, sizeof(printed), 0);
	while (size > 0 && printed[size - 1] == '\n')
		size--;
	if (problem && size <= 0)
		size = snprintf(printed, sizeof(printed), "%s", problem);
	AUTO(outcome)
	struct outcome o = {
		.kind = s->begun ? OUTCOME_LOST : OUTCOME_NOT_RUN,
		.reason = xformat("%s%s%.*s",
				  s->begun ? "the process that supervised the command has died"
					   : "the sandbox could not be built",
				  size > 0 ? ": " : "", size > 0 ? (int)size : 0, printed),
	};
	if (s->template && !s->ready)
		template_failed(s->template, o.reason);
	else if (!s->ready)
		templates_excuse();
	s->ops->on_end(s->data, &o);
}

static const struct channel_ops channel_ops = { .on_frame = sandbox_on_frame,
						.on_end = sandbox_on_end };

/* A template serves while the plan, the shared namespaces and the host's mounts are the same. */
static bool copy(struct sandbox *s, const struct blueprint *b, const struct child_spec *spec,
		 struct err *e)
{
	AUTO(buf) struct buf key = { 0 };
	buf_printf(&key, "%u %zu ", mounts_generation(), b->bytes.size);
	buf_add(&key, b->bytes.data, b->bytes.size);
	share_identify(&s->share, &key);
	s->template = template_find(&key) ?: template_start(&key, b->session, &b->bytes, *spec, e);
	if (!s->template)
		return false;
	template_copy(s->template, spec);
	awaited_copies++;
	return true;
}

struct entrance {
	const struct share *share;
	const struct setup *setup;
	int errors;
};

static bool enter(const void *data)
{
	const struct entrance *e = data;
	const char *failed;
	if (!share_enter(e->share))
		return false;
	if (!e->share->assembled ||
	    assembly_build(&e->setup->plan, e->setup->max_tmp_bytes, &failed))
		return true;
	dprintf(e->errors, "cannot mount %s: %m; if it changed meanwhile, run the command again\n",
		failed);
	_exit(EXIT_FAILURE);
}

static bool launch(struct sandbox *s, const struct blueprint *b, struct child_spec spec,
		   struct err *e)
{
	if (!b->setup.confined)
		return child_start(&s->child, &spec, e);
	AUTO(probe) struct probe found = { 0 };
	if (launcher_find(&found) != PROBE_READY)
		return fail(e, ERR_SANDBOX, 0, "%s. %s", found.error, found.remedies.items[0]);
	bool as_root = geteuid() == 0;
	if (!private_dirs_prepare(&b->setup.plan, e) ||
	    !share_acquire(found.launcher.path, &b->setup, b->session, b->trial, &s->share, e))
		return false;
	AUTO(strv) struct strv options = { 0 }, texts = { 0 };
	spec.launcher = found.launcher.path;
	bool copied = !b->direct && templates_work() && awaited_copies < AWAITED_COPIES_MAX;
	arguments_add(&b->setup, (struct manner){ as_root, copied, s->share.assembled }, &options,
		      &texts);
	spec.blanks = texts.count;
	spec.texts = texts.items;
	spec.options = options.items;
	/* A trial's processes run one after another. Left free, they often queue behind the
	 * starting daemon while another core idles. */
	spec.one_core = b->trial;
	spec.enter = enter;
	spec.data = &(struct entrance){ &s->share, &b->setup, spec.errors };
	return copied ? copy(s, b, &spec, e) : child_start(&s->child, &spec, e);
}

struct sandbox *sandbox_start(const struct blueprint *b, const struct sandbox_ops *ops, void *data,
			      struct err *e)
{
	AUTO(pair) struct pair channel = PAIR_NONE;
	AUTO(pair) struct pair control = PAIR_NONE;
	if (!pair_open(&channel, e) || !pair_open(&control, e))
		return NULL;
	AUTO(fd) int errors = memfd_create("errors", MFD_CLOEXEC);
	if (errors < 0) {
		err_set(e, ERR_IO, errno, "cannot start a command");
		return NULL;
	}
	AUTO(mem) struct sandbox *s = NEW(struct sandbox);
	struct child_spec spec = { .role = "init",
				   .errors = errors,
				   .channel = channel.theirs,
				   .control = control.theirs };
	if (!launch(s, b, spec, e)) {
		drop_share(&s->share);
		return NULL;
	}
	s->channel = channel_start(TAKE(channel.ours, -1), &channel_ops, s);
	s->control = TAKE(control.ours, -1);
	s->errors = TAKE(errors, -1);
	s->listener = s->pidfd = -1;
	s->ops = ops;
	s->data = data;
	if (!s->template)
		channel_send(s->channel, &(struct frame){ .type = INIT_SETUP,
							  .data = b->bytes.data,
							  .size = b->bytes.size });
	return TAKE(s, NULL);
}

bool sandbox_may_stall(const struct sandbox *s)
{
	return is_awaited(s) && template_is_retired(s->template);
}

void sandbox_refresh(const struct sandbox *s)
{
	share_refresh(&s->share);
}

void sandbox_run(struct sandbox *s, const struct buf *command, const struct sandbox_ops *ops,
		 void *data)
{
	s->command = command;
	s->ops = ops;
	s->data = data;
	if (s->ready)
		begin(s);
}

void sandbox_signal(struct sandbox *s, uint8_t number)
{
	send(s->control, &number, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void sandbox_close(struct sandbox *s)
{
	if (s->reported)
		child_forget(&s->child);
	else if (s->pidfd >= 0)
		pidfd_send_signal(s->pidfd, SIGKILL, NULL, 0);
	child_end(&s->child);
	if (is_awaited(s)) {
		awaited_copies--;
		/* A command has given up waiting, so the template may be stuck. */
		if (s->command)
			template_retire(s->template);
	}
	if (s->template)
		template_leave(s->template);
	drop_fd(&s->pidfd);
	channel_close(s->channel);
	drop_share(&s->share);
	drop_fd(&s->control);
	drop_fd(&s->errors);
	drop_fd(&s->listener);
	free(s);
}
