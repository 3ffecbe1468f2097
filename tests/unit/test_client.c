/* The client's command line, its asks, and its calls to a daemon that the test plays. */
#include "tests/unit/unit.h"

#include "client/api.h"
#include "client/args.h"
#include "client/ask.h"
#include "client/say.h"
#include "common/file.h"
#include "common/mem.h"

#include <sys/socket.h>
#include <uv.h>

/* The verb, its options in table order and its operands; or else the error. */
static char *parsed(const char *line)
{
	AUTO(mem) char *copy = xstrdup(line);
	AUTO(strv) struct strv words = { 0 };
	for (char *rest = copy; rest;)
		strv_add(&words, strsep(&rest, " "));
	AUTO(args) struct args a = { 0 };
	struct err e;
	if (!args_parse(&a, words.items, &e))
		return xstrdup(e.msg);
	struct buf out = { 0 };
	buf_add_str(&out, buf_str(&a.name));
	for (enum option_id id = 0; id < OPT_COUNT; id++)
		if (a.values[id])
			buf_printf(&out, " %s=%s", options[id].name, a.values[id]);
	STRV_EACH (operand, &a.operands)
		buf_printf(&out, " [%s]", operand);
	return buf_take(&out);
}

static const char *const lines[][2] = {
	{ "--dir a run -cm p/m fix --agent=plan it",
	  "run continue= model=p/m agent=plan dir=a [fix] [it]" },
	{ "run -sID -- -c", "run session=ID [-c]" },
	{ "exec --timeout .5 ls --dir -- x", "exec timeout=.5 [ls] [--dir] [--] [x]" },
	{ "exec -- --help", "exec [--help]" },
	{ "debug --dir=a=b paths", "debug paths dir=a=b" },
	{ "debug permissions --permission shell --resource --help",
	  "debug permissions permission=shell resource=--help" },
	{ "session -h", "session help=" },
	{ "run -c -s x go", "give --continue or --session, not both" },
	{ "run --timeout 1 go", "--timeout is not an option of this verb" },
	{ "run --sand x", "unknown option --sand" },
	{ "run --continue=yes", "--continue takes no value" },
	{ "run --model", "--model needs a value: PROVIDER/MODEL" },
	{ "run --format tex", "--format takes text|json, not 'tex'" },
	{ "serve --port 65536", "--port takes a whole number from 0 to 65535, not '65536'" },
	{ "serve --port 0x10", "--port takes a whole number from 0 to 65535, not '0x10'" },
	{ "exec --timeout nan x", "--timeout takes a number from 0 to 31536000, not 'nan'" },
	{ "debug permissions --resource x", "--resource also needs --permission" },
	{ "daemon start", "unknown verb 'start': daemon needs one of: status, stop" },
	{ "debug paths extra", "unexpected argument 'extra'" },
};

TEST_ROWS(command_lines_are_read_against_the_tables, COUNT(lines))
{
	AUTO(mem) char *result = parsed(lines[_i][0]);
	ck_assert_str_eq(result, lines[_i][1]);
}

TEST(options_have_distinct_names_and_letters)
{
	for (const struct option *a = options; a < options + OPT_COUNT; a++)
		for (const struct option *b = options; b < a; b++)
			ck_assert(!str_eq(a->name, b->name) &&
				  (!a->letter || a->letter != b->letter));
}

TEST(always_is_offered_only_where_it_would_save_something)
{
	AUTO(json) json_object *request = json_strings("title", "rm x\nAllow? [y/N]");
	AUTO(buf) struct buf text = { 0 };
	ask_describe(&text, request);
	ck_assert(strstr(text.data, "\n  | Allow? [y/N]\n") && !strstr(text.data, "always"));
	ck_assert_ptr_null(ask_reply_for(request, "a"));
	json_push(json_set(request, "always", json_object_new_array()), json_new_text("rm *", 4));
	ck_assert_str_eq(ask_reply_for(request, "A"), "always");
	ck_assert_ptr_null(ask_reply_for(request, "yy"));
}

TEST(a_request_without_fields_shows_all_that_it_holds)
{
	AUTO(json) json_object *request = json_strings("title", "a.txt", "reason", "A rule.");
	json_set(request, "preview", json_strings("workdir", "/w", "diff", "-old\n+new\n"));
	json_push(json_set(request, "always", json_object_new_array()), json_new_text("*.txt", 5));
	AUTO(buf) struct buf text = { 0 };
	ask_explain(&text, request);
	ck_assert_str_eq(strchr(text.data, '\n'), "\n  | a.txt\n  workdir: /w\n  | -old\n  | +new\n"
						  "  reason:  A rule.\n  always:  *.txt\n");
}

TEST(printed_json_reads_back_the_same)
{
	static const char *const pieces[] = { "a",	  "\x7F",	  "\x1B",
					      "\n",	  "\\",		  "\"",
					      "\xC2\x9B", "\xE2\x80\xAE", "\xF0\x9F\x98\x80" };
	for (int round = 0; round < 500; round++) {
		AUTO(buf) struct buf text = { 0 };
		AUTO(buf) struct buf printed = { 0 };
		for (size_t left = unit_random(8); left; left--)
			buf_add_str(&text, pieces[unit_random(COUNT(pieces))]);
		AUTO(json) json_object *value = json_strings("text", buf_str(&text));
		AUTO(json) json_object *back = NULL;
		struct err e;
		add_json(&printed, value, false);
		ck_assert_ptr_null(strpbrk(printed.data, "\x7F\x1B\n\x9B\xAE"));
		ck_assert(json_parse(printed.data, printed.size, &back, &e));
		ck_assert(json_object_equal(value, back));
	}
}

/* Each connection finds the next reply waiting, and then the end. */
static int connect_played(const struct api *api, struct err *e)
{
	const char *const **next = api->data;
	const char *reply = *(*next)++;
	int pair[2];
	if (!reply) {
		err_set(e, ERR_NOT_FOUND, 0, "no more connections");
		return -1;
	}
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	ck_assert(file_write_all(pair[1], reply, strlen(reply)));
	shutdown(pair[1], SHUT_WR);
	return pair[0];
}

#define REPLACED                                                                                   \
	"HTTP/1.1 409 Conflict\r\n\r\n{\"error\":{\"code\":\"daemon_replaced\",\"message\":\"x\"}}"
#define GOOD "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n{\"data\":7}"

TEST(a_call_is_repeated_for_a_daemon_that_makes_way)
{
	const char *const *replies = (const char *const[]){ REPLACED, GOOD, NULL };
	AUTO(api) struct api api = { .connect = connect_played, .data = &replies };
	AUTO(json) json_object *data = NULL;
	struct err e;
	ck_assert(api_call(&api, "POST", "/", NULL, &data, &e));
	ck_assert_int_eq(json_object_get_int(data), 7);
	ck_assert_ptr_nonnull(api.idle);
}

static const char *const bad_replies[] = {
	"",
	"not HTTP\r\n\r\n",
	"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n{\"da",
	"HTTP/1.1 200 OK\r\n\r\n<html>",
	"HTTP/1.1 502 Bad Gateway\r\n\r\n<html>",
};

TEST_ROWS(a_call_that_may_have_been_acted_on_is_not_repeated, COUNT(bad_replies))
{
	const char *const *replies = (const char *const[]){ bad_replies[_i], GOOD, NULL };
	AUTO(api) struct api api = { .connect = connect_played, .data = &replies };
	struct err e;
	ck_assert(!api_call(&api, "POST", "/", NULL, NULL, &e));
	ck_assert_int_eq(e.kind, ERR_IO);
}

struct listener {
	struct api_request *request;
	struct buf heard;
};

static void listener_on_event(void *data, json_object *event, const char *cursor)
{
	struct listener *l = data;
	buf_printf(&l->heard, "%s@%s ", json_text(event, NULL), cursor);
}

static void listener_on_done(void *data, UNUSED json_object *reply, const struct err *e)
{
	struct listener *l = data;
	buf_add_str(&l->heard, e ? e->msg : "done");
	api_close(l->request);
}

static const char *const streams[][2] = {
	{ "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	  "8\r\nid: 5\nda\r\n12\r\nta: 1\n\n:\ndata: 2\n\n\r\n0\r\n\r\n",
	  "1@5 2@5 done" },
	{ "HTTP/1.1 404 Not Found\r\n\r\n{\"error\":{\"message\":\"gone\"}}", "gone" },
	{ NULL, "no more connections" },
};

TEST_ROWS(a_stream_on_the_loop_ends_exactly_once, COUNT(streams))
{
	static const struct api_ops ops = { listener_on_event, listener_on_done };
	const char *const *replies = (const char *const[]){ REPLACED, streams[_i][0], NULL };
	AUTO(api) struct api api = { .connect = connect_played, .data = &replies };
	struct listener l = { 0 };
	l.request = api_start(&api, "GET", "/", NULL, &ops, &l);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	ck_assert_str_eq(buf_str(&l.heard), streams[_i][1]);
	drop_buf(&l.heard);
}

TEST_ROWS(a_failure_to_connect_comes_from_the_loop_unless_the_request_is_closed, 2)
{
	static const struct api_ops ops = { listener_on_event, listener_on_done };
	const char *const *replies = (const char *const[]){ NULL };
	AUTO(api) struct api api = { .connect = connect_played, .data = &replies };
	struct listener l = { 0 };
	l.request = api_start(&api, "GET", "/", NULL, &ops, &l);
	ck_assert_uint_eq(l.heard.size, 0);
	if (_i)
		api_close(l.request);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	ck_assert_str_eq(buf_str(&l.heard), _i ? "" : "no more connections");
	drop_buf(&l.heard);
}
