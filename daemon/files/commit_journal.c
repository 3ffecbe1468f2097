/* The record of a run of steps. */
#include "daemon/files/commit_journal.h"

#include "common/file.h"
#include "common/id.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/handles.h"
#include "daemon/base/host.h"
#include "proto/wire.h"

#include <fcntl.h>
#include <stdio.h>

enum { FORMAT = 1 };

static char *journals(void)
{
	return path_join(host.dirs.data, "changes");
}

/* A rename leaves both versions on the disk, so a digest is enough to tell them by. */
static void put_version(struct buf *out, const struct step *s, struct slice content, bool exists)
{
	if (s->kind != STEP_OVERWRITE)
		return wire_put_str(out, exists ? digest_of(content.data, content.size).hex : "");
	wire_put_u64(out, content.size);
	buf_add(out, content.data, content.size);
}

static void put_step(struct buf *out, const struct step *s)
{
	AUTO(mem) char *place = file_path_of(s->directory);
	wire_put_u32(out, s->kind);
	wire_put_str(out, s->path);
	wire_put_str(out, place);
	wire_put_str(out, s->name);
	wire_put_str(out, s->draft);
	wire_put_str(out, s->backup);
	wire_put_u32(out, s->mode);
	put_version(out, s, s->old, s->kind != STEP_CREATE);
	put_version(out, s, s->new, s->kind != STEP_REMOVE);
}

bool step_journal_begin(struct step_journal *j, const char *session, const struct steps *all,
			struct err *e)
{
	AUTO(buf) struct buf record = { 0 };
	wire_put_u32(&record, FORMAT);
	wire_put_str(&record, session);
	wire_put_u32(&record, all->count);
	for (size_t i = 0; i < all->count; i++)
		put_step(&record, &all->items[i]);
	AUTO(mem) char *directory = journals();
	j->path = path_join(directory, id_new("chg").text);
	bool stored = file_make_dirs(directory, 0700, e) &&
		      file_replace(j->path, record.data, record.size, 0600, e) &&
		      ((j->progress = open(j->path, O_WRONLY | O_APPEND | O_CLOEXEC)) >= 0 ||
		       fail(e, ERR_IO, errno, "cannot open %s", j->path));
	return stored || fail_in(e, "no file was changed, since a crash could not be repaired");
}

void drop_step_journal(struct step_journal *j)
{
	if (j->path)
		unlink(j->path);
	free(TAKE(j->path, NULL));
	drop_fd(&j->progress);
}

void step_journal_find(struct strv *out)
{
	AUTO(mem) char *directory = journals();
	AUTO(strv) struct strv names = { 0 };
	file_list(directory, &names);
	STRV_EACH (name, &names) {
		AUTO(mem) char *path = path_join(directory, name);
		/* One that file_replace had not finished was never acted on. */
		if (strchr(name, '.'))
			unlink(path);
		else
			strv_push(out, TAKE(path, NULL));
	}
}

static void get_version(struct wire *w, const struct step *s, struct slice *content,
			struct digest *digest)
{
	if (s->kind != STEP_OVERWRITE) {
		AUTO(mem) char *hex = wire_get_str(w);
		snprintf(digest->hex, sizeof(digest->hex), "%s", hex ?: "");
		return;
	}
	uint64_t size = wire_get_u64(w);
	w->bad |= size > w->left;
	*content = (struct slice){ w->at, w->bad ? 0 : size };
	w->at += content->size;
	w->left -= content->size;
	*digest = digest_of(content->data, content->size);
}

static void get_step(struct wire *w, struct step_record *r)
{
	size_t count = r->steps.count;
	enum step_kind kind = wire_get_u32(w);
	AUTO(mem) char *path = wire_get_str(w);
	AUTO(mem) char *place = wire_get_str(w);
	AUTO(mem) char *name = wire_get_str(w);
	if ((w->bad |= !path || !name || kind >= STEP_KINDS))
		return;
	int directory = place ? hold_directory(AT_FDCWD, place) : -1;
	struct step *s = steps_add(&r->steps, kind, path, directory, name);
	struct recorded_step *more = PUSH(r->more, count);
	s->draft = wire_get_str(w);
	s->backup = wire_get_str(w);
	s->mode = wire_get_u32(w);
	get_version(w, s, &s->old, &more->old);
	get_version(w, s, &s->new, &more->new);
}

bool step_journal_read(const char *path, struct step_record *out, struct err *e)
{
	if (!file_read(path, SIZE_MAX / 2, &out->bytes, e))
		return false;
	struct wire w = { buf_str(&out->bytes), out->bytes.size, false };
	w.bad |= wire_get_u32(&w) != FORMAT;
	out->session = wire_get_str(&w);
	for (uint32_t left = wire_get_u32(&w); left && !w.bad; left--)
		get_step(&w, out);
	/* What follows the steps is a byte for each write in place that was begun. */
	for (size_t i = 0; i < out->steps.count && w.left; i++)
		w.left -= out->more[i].begun = out->steps.items[i].kind == STEP_OVERWRITE;
	return !w.bad || fail(e, ERR_IO, 0, "%s is damaged", path);
}

void drop_step_record(struct step_record *r)
{
	drop_steps(&r->steps);
	drop_buf(&r->bytes);
	free(r->more);
	free(r->session);
}
