/* Putting into words what undo, redo or a restore did, or would do. */
#include "client/undo_result.h"

#include "client/say.h"
#include "common/mem.h"

static const char *const words[] = {
	[UNDO_RESTORED] = "restored",
	[UNDO_DELETED] = "deleted",
	[UNDO_LEFT] = "left",
};

static struct undo_line line_of(json_object *file)
{
	const char *action = json_str(file, "action");
	enum undo_line_kind kind = str_eq(action, "restore")  ? UNDO_RESTORED
				   : str_eq(action, "delete") ? UNDO_DELETED
							      : UNDO_LEFT;
	return (struct undo_line){
		.kind = kind,
		.word = words[kind],
		.path = json_str(file, "path") ?: "",
		.doubtful =
			kind != UNDO_LEFT && json_at(file, "byTool") && !json_flag(file, "byTool"),
	};
}

void undo_result_each(json_object *result, bool dry_run,
		      void (*visit)(void *data, const struct undo_line *line), void *data)
{
	bool any = false;
	JSON_EACH (file, json_at(result, "files")) {
		struct undo_line line = line_of(file);
		const char *why = dry_run && line.doubtful ? "no file tool touched it"
							   : json_str(file, "reason");
		AUTO(mem) char *text = why ? xformat("%s (%s)", line.path, why) : NULL;
		line.text = text ?: line.path;
		any |= line.kind != UNDO_LEFT;
		visit(data, &line);
	}
	JSON_EACH (sentence, json_at(result, "notCaptured"))
		visit(data, &(struct undo_line){ UNDO_WARNING,
						 .text = json_object_get_string(sentence) ?: "" });
	const char *id = json_str(result, "checkpoint");
	AUTO(mem)
	char *kept =
		id ? xformat("Checkpoint %s keeps these files as they were: zuno checkpoint restore %s",
			     id, id)
		   : NULL;
	const char *nothing = dry_run ? "No file would change." : "No file was restored.";
	if (!any)
		visit(data, &(struct undo_line){ UNDO_NOTHING, .text = nothing });
	else if (kept)
		visit(data, &(struct undo_line){ UNDO_KEPT, .text = kept });
}

struct listing {
	struct buf *out;
	const char *margin;
};

static void add_listed(void *data, const struct undo_line *line)
{
	const struct listing *l = data;
	add_line(l->out, "%s%s%s%s", l->margin, line->word ?: "", line->word ? " " : "",
		 line->text);
}

void undo_result_add(struct buf *out, const char *margin, json_object *result)
{
	undo_result_each(result, false, add_listed, &(struct listing){ out, margin });
}

struct printing {
	struct buf out, remark;
	bool dry_run;
};

static void add_plain(void *data, const struct undo_line *line)
{
	struct printing *p = data;
	if (line->word)
		buf_printf(&p->out, "%s%-10s", p->dry_run ? "would be " : "", line->word);
	add_line(line->kind == UNDO_KEPT ? &p->remark : &p->out, "%s", line->text);
}

bool undo_request(struct api *api, const struct args *a, const char *route, json_object *body,
		  struct err *e)
{
	AUTO(json) json_object *result = NULL;
	struct printing p = { .dry_run = a->values[OPT_DRY_RUN] };
	if (p.dry_run)
		json_set_bool(body, "dryRun", true);
	if (!api_call(api, "POST", route, body, &result, e))
		return false;
	if (args_want_json(a))
		return print_json(result, e);
	undo_result_each(result, p.dry_run, add_plain, &p);
	AUTO(buf) struct buf out = p.out, remark = p.remark;
	bool printed = print_buf(&out, e);
	if (remark.size)
		say("%s", remark.data);
	return printed;
}
