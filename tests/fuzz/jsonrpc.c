/* JSON-RPC from a peer, in either framing, with calls of ours open. */
#include "tests/fuzz/fuzz.h"

#include "common/file.h"
#include "common/jsonrpc.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <uv.h>

enum { CALLS = 3 };

static struct jsonrpc *rpc;
static struct buf heard;
static int answers[CALLS];

static void on_request(UNUSED void *data, json_object *id, UNUSED const char *method,
		       json_object *params)
{
	jsonrpc_reply(rpc, id, json_object_get(params));
}

static void on_notification(UNUSED void *data, const char *method, json_object *params)
{
	buf_printf(&heard, "%s %s\n", method, json_text(params, NULL));
	if (str_eq(method, "cancel") && !answers[0]++)
		jsonrpc_cancel(rpc, 1);
}

static void on_end(UNUSED void *data, const char *problem)
{
	buf_printf(&heard, "end %s\n", problem ?: "of input");
	jsonrpc_close(TAKE(rpc, NULL));
}

static void on_done(void *data, json_object *result, const struct jsonrpc_error *error)
{
	REQUIRE(!(*(int *)data)++, "a call ended twice");
	buf_printf(&heard, "%s\n", error ? error->message : json_text(result, NULL));
}

static void every_line_is_a_message(struct slice sent)
{
	AUTO(lines) struct lines lines = lines_split(sent);
	for (size_t i = 0; i < lines.count; i++) {
		AUTO(json) json_object *message = require_json(lines.items[i]);
		REQUIRE(str_eq(json_str(message, "jsonrpc"), "2.0"));
	}
}

/* All that was sent back, and then all that the callbacks heard. */
static struct buf converse(enum framing framing, bool lenient, struct slice left, fuzz_cut *cut)
{
	const struct jsonrpc_ops ops = { on_request, on_notification, NULL, on_end, lenient };
	AUTO(fd) int output = memfd_create("output", MFD_CLOEXEC);
	int input[2];
	REQUIRE(output >= 0 && pipe2(input, O_CLOEXEC) == 0);
	rpc = jsonrpc_open(framing, input[0], dup(output), &ops, NULL);
	for (int i = 0; i < CALLS; i++) {
		answers[i] = 0;
		jsonrpc_call(rpc, "call", NULL, 0, on_done, &answers[i]);
	}
	while (left.size && rpc) {
		struct slice piece = cut(&left);
		REQUIRE(file_write_all(input[1], piece.data, piece.size));
		uv_run(uv_default_loop(), UV_RUN_NOWAIT);
	}
	close(input[1]);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	for (int i = 0; i < CALLS; i++)
		REQUIRE(answers[i], "call %d never ended", i + 1);

	struct buf seen = { 0 };
	struct err e;
	REQUIRE(lseek(output, 0, SEEK_SET) == 0 && file_read_fd(output, SIZE_MAX / 2, &seen, &e));
	if (framing == FRAMING_LINES)
		every_line_is_a_message(slice_of_buf(&seen));
	buf_add(&seen, heard.data, heard.size);
	drop_buf(&heard);
	return seen;
}

void fuzz_one(struct slice input)
{
	enum framing framing = slice_starts(input, "C") ? FRAMING_LENGTH : FRAMING_LINES;
	bool lenient = fuzz_random(2);
	require_same_bufs(converse(framing, lenient, input, fuzz_whole),
			  converse(framing, lenient, input, fuzz_piece));
}
