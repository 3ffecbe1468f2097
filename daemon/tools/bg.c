/* The `bg` tool: following background commands, and reading output that was too long to return. */
#include "common/mem.h"
#include "common/text.h"
#include "daemon/call/background.h"
#include "daemon/call/masking.h"

#include <inttypes.h>
#include <sys/param.h>
#include <uv.h>

enum { PAGE_SIZE = 30 << 10, READ_SIZE = PAGE_SIZE + 2 * MASK_CONTEXT };

struct wait {
	struct background_waiter waiter;
	uv_timer_t timer;
	struct call *call;
};

static struct background *find(const struct call *c)
{
	struct background *b = NULL;
	while ((b = background_next(c->session.text, b)))
		if (str_eq(b->task.text, json_str(c->input, "taskID")))
			break;
	return b;
}

static void add_state(const struct background *b, struct buf *out)
{
	if (b->command)
		buf_add_str(out, "running");
	else
		buf_printf(out, "ended with exit status %d", b->exit);
}

static void list(struct call *c)
{
	for (struct background *b = NULL; (b = background_next(c->session.text, b));) {
		buf_printf(&c->output, "%s (", b->task.text);
		add_state(b, &c->output);
		buf_printf(&c->output, "): %s\n", b->title);
	}
	if (!c->output.size)
		buf_add_str(&c->output, "No background commands.");
	call_complete(c);
}

/* Reads the page with the context that masking needs on each side, as far as that was kept. */
static bool read_around(const struct call *c, int64_t cursor, struct saved_page *out, struct err *e)
{
	const char *task = json_str(c->input, "taskID");
	if (!saved_read(c->session.text, task, cursor - MIN(cursor, MASK_CONTEXT), READ_SIZE, out,
			e))
		return false;
	int64_t end = out->start + (int64_t)out->bytes.size;
	if (cursor < end || end >= out->total)
		return true;
	drop_saved_page(out);
	return saved_read(c->session.text, task, end, READ_SIZE, out, e);
}

/* Returns the cursor past what it has added. Part of a secret cannot be masked without the rest, so
 * it is held back at the end of a running command, and left out beside bytes that were dropped. */
static int64_t add_page(struct call *c, const struct saved_page *page, int64_t cursor, bool running)
{
	struct slice text = slice_of_buf(&page->bytes);
	size_t from = MAX(cursor, page->start) - page->start, end = text.size;
	if (from >= end)
		return page->start + (int64_t)from;
	bool is_last = page->start + (int64_t)text.size == page->total;
	bool gap_follows = !is_last && text.size < READ_SIZE;
	if (page->start > cursor - MIN(cursor, MASK_CONTEXT))
		from = MAX(from, mask_severed_size(c->secrets, text));
	if (gap_follows || (is_last && running))
		end = mask_settled_size(c->secrets, text);
	end = MAX(from, end);
	/* A mask can be longer than its secret. */
	for (size_t size = PAGE_SIZE, start = c->output.size;; size /= 2) {
		size_t to = end - from >= size ? from + text_whole(text.data + from, size) : end;
		to = mask_range(c->secrets, text, from, to, &c->output);
		if (c->output.size <= TOOL_OUTPUT_MAX)
			return page->start + (int64_t)(gap_follows && to >= end ? text.size : to);
		buf_cut(&c->output, start);
	}
}

static bool read_page(struct call *c, struct err *e)
{
	int64_t cursor = json_int(c->input, "cursor", 0);
	AUTO(saved_page) struct saved_page page = { 0 };
	if (!read_around(c, cursor, &page, e))
		return false;
	if (page.start > cursor)
		buf_printf(
			&c->output,
			"[The bytes from %" PRId64 " to %" PRId64
			" were dropped: of a long output, only the start and the end are kept]\n",
			cursor, page.start);
	const struct background *b = find(c);
	cursor = add_page(c, &page, cursor, b && b->command);

	c->details.page = (struct output_page){ .present = true,
						.cursor = cursor,
						.more = cursor < page.total,
						.running = b && b->command,
						.has_exit = b && !b->command,
						.exit = b ? b->exit : 0 };
	buf_add_str(&c->output, "\n[");
	if (b) {
		add_state(b, &c->output);
		buf_add_str(&c->output, "; ");
	}
	if (c->details.page.more || c->details.page.running)
		buf_printf(&c->output, "go on with cursor %" PRId64 " of %" PRId64 "]", cursor,
			   page.total);
	else
		buf_add_str(&c->output, "end of output]");
	return true;
}

static void output(struct call *c)
{
	call_now(c, read_page);
}

static void wait_on_close(uv_handle_t *timer)
{
	free(timer->data);
}

static void wait_on_end(struct background_waiter *waiter)
{
	struct wait *w = OWNER(waiter, struct wait, waiter);
	LIST_REMOVE(waiter, link);
	uv_close((uv_handle_t *)&w->timer, wait_on_close);
	/* The command may have made secrets of its own meanwhile. */
	w->call->state = NULL;
	masking_load(w->call, output);
}

static void wait_on_timeout(uv_timer_t *timer)
{
	wait_on_end(&((struct wait *)timer->data)->waiter);
}

static void wait_for(struct call *c, struct background *b)
{
	struct wait *w = c->state = NEW(struct wait);
	*w = (struct wait){ .waiter.on_end = wait_on_end, .call = c };
	LIST_INSERT_HEAD(&b->waiters, &w->waiter, link);
	uv_timer_init(uv_default_loop(), &w->timer);
	w->timer.data = w;
	int64_t timeout_ms = json_int(c->input, "timeout", 0)
				     ?: config_int(c->authority->config, "shellTimeout");
	if (timeout_ms)
		uv_timer_start(&w->timer, wait_on_timeout, timeout_ms, 0);
}

static bool bg_plan(struct call *c, struct err *e)
{
	const char *action = json_str(c->input, "action"), *task = json_str(c->input, "taskID");
	if (!task && !str_eq(action, "list"))
		return fail(e, ERR_INVALID, 0, "bg: %s needs a taskID", action);
	c->title = xformat("%s%s%s", action, task ? " " : "", task ?: "");
	return call_judge(c, action, str_eq(action, "cancel"));
}

static void bg_run(struct call *c)
{
	const char *action = json_str(c->input, "action");
	struct background *b = find(c);
	if (str_eq(action, "list")) {
		list(c);
	} else if (str_eq(action, "output") || !b || !b->command) {
		output(c);
	} else {
		if (str_eq(action, "cancel"))
			command_kill(b->command);
		wait_for(c, b);
	}
}

static void bg_cancel(struct call *c)
{
	if (c->state)
		wait_on_end(&((struct wait *)c->state)->waiter);
}

const struct tool tool_bg = {
	.name = "bg",
	.permission = "bg",
	.description =
		"List, read, wait for or cancel this session's background commands. `output` "
		"also reads a result that was too long to return.",
	.params =
		(const struct param[]){
			{ .name = "action",
			  .required = true,
			  .choices = (const char *const[]){ "list", "output", "wait", "cancel",
							    NULL } },
			{ .name = "taskID" },
			{ .name = "cursor",
			  .type = PARAM_INTEGER,
			  .description = "The byte to read from; 0 by default." },
			{ .name = "timeout",
			  .type = PARAM_INTEGER,
			  .description = "How long to wait, in milliseconds." },
			{ 0 },
		},
	.leaves_files = true,
	.plan = bg_plan,
	.run = bg_run,
	.cancel = bg_cancel,
};
