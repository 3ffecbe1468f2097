/* Holding a policy against the ceiling and the disk, away from the loop. */
#include "broker/lookup.h"

#include "broker/ceiling.h"
#include "broker/linux/shared_namespaces.h"
#include "proto/wire.h"

#include <sys/stat.h>

/* Root has no capabilities in a sandbox, so another user's files are closed to it. */
static uid_t foreign_owner(const struct sandbox_policy *p)
{
	struct stat st;
	if (geteuid() != 0 || stat(p->workspace, &st) < 0)
		return 0;
	bool writable = st.st_mode & S_IWOTH || (st.st_gid == getegid() && st.st_mode & S_IWGRP);
	return writable || (!p->writable.count && st.st_mode & S_IXOTH) ? 0 : st.st_uid;
}

static bool look_up(const struct frame *question, struct task_answer *out, struct err *e)
{
	AUTO(overlay_secrets) struct overlay_secrets secrets = { 0 };
	AUTO(policy) struct sandbox_policy p = { 0 };
	struct wire w = { .at = question->data, .left = question->size };
	bool native = question->id & LOOKUP_NATIVE, gone = false;
	wire_get_strv(&w, &secrets.files);
	wire_get_strv(&w, &secrets.directories);
	if (!policy_decode(w.at, w.left, &p, e) || !ceiling_admits(&p, native, e))
		return false;
	if (question->id & LOOKUP_NEEDS_TMP && !native && p.tmp && access(p.tmp, F_OK) < 0)
		return fail(e, ERR_NOT_FOUND, errno, "cannot use %s", p.tmp);
	wire_put_u32(&out->payload, native || !p.workspace ? 0 : foreign_owner(&p));
	bool drawn = blueprint_draw(&p, native, &secrets, &gone, &out->payload, e);
	out->frame.id = gone;
	return drawn;
}

struct task *lookup_start(const struct buf *policy, unsigned flags, task_cb *done, void *data)
{
	static const struct task_kind kind = { .work = look_up, .reuses_workers = true };
	AUTO(overlay_secrets) struct overlay_secrets secrets = share_list_secrets();
	AUTO(buf) struct buf bytes = { 0 };
	wire_put_strv(&bytes, &secrets.files);
	wire_put_strv(&bytes, &secrets.directories);
	buf_add(&bytes, policy->data, policy->size);
	return task_start(&kind,
			  &(struct frame){ .id = flags, .data = bytes.data, .size = bytes.size },
			  done, data);
}

struct lookup lookup_read(const struct frame *answer)
{
	struct wire w = { .at = answer->data, .left = answer->size };
	uid_t owner = wire_get_u32(&w);
	return (struct lookup){ .blueprint = { .data = (char *)w.at, .size = w.left },
				.secret_gone = answer->id,
				.foreign_owner = owner };
}
