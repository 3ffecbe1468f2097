/* JSON-RPC, and the framings under it. */
#include "tests/unit/unit.h"

#include "common/file.h"
#include "common/jsonrpc.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <uv.h>

static struct jsonrpc *rpc;
static int to_rpc, from_rpc;
static struct buf heard;

static void on_request(UNUSED void *data, json_object *id, UNUSED const char *method,
		       json_object *params)
{
	jsonrpc_reply(rpc, id, json_object_get(params));
}

static void on_notification(UNUSED void *data, const char *method, UNUSED json_object *params)
{
	buf_printf(&heard, "%s;", method);
	if (str_eq(method, "close"))
		jsonrpc_close(rpc);
}

static void on_abandoned(UNUSED void *data, int64_t id)
{
	buf_printf(&heard, "abandoned %d;", (int)id);
}

static void on_end(UNUSED void *data, const char *problem)
{
	buf_printf(&heard, "end %s;", problem ?: "of input");
	jsonrpc_close(rpc);
}

static void on_done(void *data, json_object *result, const struct jsonrpc_error *error)
{
	buf_printf(&heard, "%s %s;", (char *)data,
		   error ? error->message : json_text(result, NULL));
}

static const struct jsonrpc_ops ops = { on_request, on_notification, on_abandoned, on_end, false };

static void connect_pipes(enum framing framing)
{
	int in[2], out[2];
	ck_assert(pipe(in) == 0 && pipe(out) == 0);
	signal(SIGPIPE, SIG_IGN);
	to_rpc = in[1];
	from_rpc = out[0];
	rpc = jsonrpc_open(framing, in[0], out[1], &ops, NULL);
}

static void feed(const char *text, size_t size)
{
	ck_assert(file_write_all(to_rpc, text, size));
	uv_run(uv_default_loop(), UV_RUN_NOWAIT);
}

static void say(const char *text)
{
	feed(text, strlen(text));
}

/* Ends the input, and returns all that was sent. */
static const char *hang_up(void)
{
	static struct buf sent;
	struct err e;
	close(to_rpc);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	ck_assert(file_read_fd(from_rpc, 1 << 20, &sent, &e));
	return buf_str(&sent);
}

static const struct {
	enum framing framing;
	const char *input, *output;
} echoes[] = {
	{ FRAMING_LINES, "\r\n{\"id\":\"a\",\"method\":\"m\",\"params\":[1]}\r\n{\"method\":\"n\"}",
	  "{\"jsonrpc\":\"2.0\",\"id\":\"a\",\"result\":[1]}\n" },
	{ FRAMING_LENGTH,
	  "Content-Type: x\r\ncontent-length: 21\r\n\r\n{\"id\":7,\"method\":\"m\"}"
	  "Content-Length:14\r\n\r\n{\"method\":\"n\"}",
	  "Content-Length: 38\r\n\r\n{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":null}" },
};

TEST_ROWS(messages_are_whole_wherever_the_bytes_are_cut, 2 * COUNT(echoes))
{
	connect_pipes(echoes[_i / 2].framing);
	if (_i % 2)
		say(echoes[_i / 2].input);
	for (const char *at = echoes[_i / 2].input; _i % 2 == 0 && *at; at++)
		feed(at, 1);
	ck_assert_str_eq(hang_up(), echoes[_i / 2].output);
	ck_assert_str_eq(heard.data, "n;end of input;");
}

TEST(answers_find_their_calls_and_the_end_fails_the_rest)
{
	connect_pipes(FRAMING_LINES);
	jsonrpc_call(rpc, "m", NULL, 0, on_done, "a");
	jsonrpc_call(rpc, "m", NULL, 0, on_done, "b");
	jsonrpc_call(rpc, "m", NULL, 0, on_done, "c");
	say("{\"id\":2,\"result\":5}\n{\"id\":2,\"result\":6}\n{\"id\":9,\"result\":0}\n"
	    "[{\"id\":1,\"error\":{\"code\":1,\"message\":\"no\"}}]\n");
	hang_up();
	ck_assert_str_eq(heard.data, "b 5;a no;c the connection was closed;end of input;");
}

TEST(a_call_that_is_cancelled_or_late_is_abandoned)
{
	connect_pipes(FRAMING_LINES);
	jsonrpc_cancel(rpc, jsonrpc_call(rpc, "m", NULL, 0, on_done, "a"));
	jsonrpc_call(rpc, "m", NULL, 1, on_done, "b");
	while (!strstr(heard.data, "ms;"))
		uv_run(uv_default_loop(), UV_RUN_NOWAIT);
	say("{\"id\":1,\"result\":0}\n{\"id\":2,\"result\":0}\n");
	hang_up();
	ck_assert_str_eq(heard.data,
			 "abandoned 1;abandoned 2;b no answer within 1 ms;end of input;");
}

TEST(nonsense_is_refused_and_the_stream_goes_on)
{
	connect_pipes(FRAMING_LINES);
	say("{oops\n{\"id\":4}\n{\"method\":\"n\"}\n");
	const char *sent = hang_up();
	ck_assert(strstr(sent, "\"id\":null,\"error\":{\"code\":-32700"));
	ck_assert(strstr(sent, "\"id\":4,\"error\":{\"code\":-32600"));
	ck_assert_str_eq(heard.data, "n;end of input;");
}

TEST(nothing_fires_after_a_callback_has_closed)
{
	connect_pipes(FRAMING_LINES);
	jsonrpc_call(rpc, "m", NULL, 0, on_done, "a");
	say("[{\"method\":\"close\"},{\"method\":\"n\"}]\n{\"id\":1,\"result\":0}\n");
	hang_up();
	ck_assert_str_eq(heard.data, "close;");
}

TEST_ROWS(a_bad_length_ends_the_stream, 3)
{
	static const char *const headers[] = { "Content-Length: 99999999999\r\n\r\n",
					       "Content-Length: -1\r\n\r\n", "Size: 2\r\n\r\n{}" };
	connect_pipes(FRAMING_LENGTH);
	say(headers[_i]);
	hang_up();
	ck_assert(strstr(heard.data, _i ? "no valid Content-Length" : "more than 32 MiB"));
}

TEST(an_endless_line_ends_the_stream)
{
	rpc = jsonrpc_open(FRAMING_LINES, open("/dev/zero", O_RDONLY), open("/dev/null", O_WRONLY),
			   &ops, NULL);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	ck_assert(strstr(heard.data, "more than 32 MiB"));
}

TEST(a_peer_that_does_not_read_ends_the_stream)
{
	static char megabyte[1 << 20];
	memset(megabyte, 'x', sizeof(megabyte) - 1);
	connect_pipes(FRAMING_LINES);
	for (size_t sent = 0; sent < BYTE_STREAM_BACKLOG_MAX + (2 << 20); sent += sizeof(megabyte))
		jsonrpc_notify(rpc, megabyte, NULL);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	ck_assert_str_eq(heard.data, "end it stopped reading its input;");
}

TEST(a_flood_is_taken_over_many_turns_of_the_loop)
{
	enum { MESSAGES = 20000 };
	static const char line[] = "{\"method\":\"n\"}\n";
	int file = memfd_create("flood", 0);
	for (int i = 0; i < MESSAGES; i++)
		ck_assert(file_write_all(file, line, strlen(line)));
	lseek(file, 0, SEEK_SET);
	rpc = jsonrpc_open(FRAMING_LINES, file, open("/dev/null", O_WRONLY), &ops, NULL);
	uv_run(uv_default_loop(), UV_RUN_NOWAIT);
	ck_assert_uint_lt(heard.size, MESSAGES);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	ck_assert_uint_eq(heard.size, MESSAGES * strlen("n;") + strlen("end of input;"));
}
