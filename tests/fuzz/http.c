/* HTTP requests: to the daemon, whose routes here only echo, and to the egress proxy's reader. */
#include "tests/fuzz/fuzz.h"

#include "broker/proxy/request.h"
#include "common/file.h"
#include "daemon/base/host.h"
#include "daemon/http/connection.h"
#include "daemon/http/password.h"
#include "daemon/http/remote.h"
#include "daemon/http/routes.h"
#include "daemon/http/server.h"

#include <strings.h>

#define ENCODED_PASSWORD "enVubzp3b3Jk" /* zuno:word */

static bool echo(struct request *r, UNUSED struct err *e)
{
	json_object *seen = json_strings("first", r->ids[0], "second", r->ids[1], "query",
					 request_query(r, "q"), "header", request_header(r, "X"));
	json_set_str(seen, "body", json_text(r->body, NULL));
	json_object_put(require_json(slice_of(json_text(seen, NULL))));
	return request_reply(r, seen);
}

const struct route routes[] = {
	{ "GET", "/", echo, AUDIENCE_PUBLIC, false },
	{ "GET", "/a/{id}", echo, AUDIENCE_REMOTE, false },
	{ "POST", "/a/{id}/b/{id}", echo, AUDIENCE_LOCAL, false },
	{ 0 },
};

static bool meet(UNUSED const char *identity, UNUSED const char *limits, UNUSED bool counted,
		 struct err *e)
{
	return fail(e, ERR_CONFLICT, 0, "another build");
}

STAND_IN(void, server_forget, UNUSED struct connection *c)
{
}

STAND_IN(void, log_line, UNUSED int level, UNUSED const char *fmt, ...)
{
}

void fuzz_set_up(void)
{
	AUTO(mem) char *home = fuzz_path(".");
	struct err e;
	static const struct server_owner owner = { .meet = meet };
	server_owner = &owner;
	env_set(&host.env, "HOME", home);
	dirs_init(&host.dirs, &host.env);
	REQUIRE(remote_open(home, "server", &e) && password_open("word", home, &e), "%s", e.msg);
}

static struct buf without_dates(struct slice answers)
{
	AUTO(lines) struct lines lines = lines_split(answers);
	struct buf rest = { 0 };
	for (size_t i = 0; i < lines.count; i++)
		if (!slice_starts(lines.items[i], "Date: "))
			buf_add(&rest, lines.items[i].data, lines.items[i].size);
	return rest;
}

/* Of a request with two faults, the split decides which is named. */
static void cut_at_malformed(struct buf *answers)
{
	size_t at = slice_find(slice_of_buf(answers), 0, slice_of("HTTP/1.1 400 "));
	if (at != SIZE_MAX)
		buf_cut(answers, at + strlen("HTTP/1.1 400"));
}

static struct buf answers_to(struct slice left, fuzz_cut *cut)
{
	AUTO(buf) struct buf answers = { 0 };
	struct err e;
	int ends[2];
	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
	AUTO(fd) int client = ends[1];
	connection_start(ends[0], NULL);
	while (left.size) {
		struct slice piece = cut(&left);
		REQUIRE(file_write_all(client, piece.data, piece.size));
		uv_run(uv_default_loop(), UV_RUN_NOWAIT);
	}
	shutdown(client, SHUT_WR);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	REQUIRE(file_read_fd(client, SIZE_MAX / 2, &answers, &e), "%s", e.msg);
	REQUIRE(!answers.size || str_after(answers.data, "HTTP/1.1 "), "%s", answers.data);
	cut_at_malformed(&answers);
	return without_dates(slice_of_buf(&answers));
}

/* White space and padding aside. */
static bool is_the_password(const char *given)
{
	const char *due = ENCODED_PASSWORD;
	for (const char *at = given + strlen("Basic "); *at && *due; at++)
		due += *at == *due;
	return strncasecmp(given, "Basic ", strlen("Basic ")) == 0 && !*due;
}

/* The checks that only a TCP client meets. */
static void strangers_are_refused(struct slice input)
{
	AUTO(refusal) struct refusal refusal = { 0 };
	AUTO(message) struct message m = { 0 };
	message_reset(&m);
	if (message_read(&m, &input.data, &input.size, &refusal) != MESSAGE_HEAD)
		return;
	const char *name = message_header(&m, "Host"), *given = message_header(&m, "Authorization");
	if (remote_check_names(-1, &m, &refusal) && name)
		REQUIRE(strcasestr(name, "server") || strcasestr(name, "localhost") ||
				strstr(name, "127.") || *name == '[',
			"%s", name);
	/* Ever other peers, as one that keeps failing is no longer listened to. */
	struct in6_addr peer = { .s6_addr32 = { fuzz_random(INT32_MAX) } };
	if (password_check(given, &peer, &refusal))
		REQUIRE(is_the_password(given), "%s", given);
}

static void the_proxy_forwards_to_the_host_that_it_checked(struct slice input)
{
	size_t end = slice_find(input, 0, slice_of("\r\n\r\n"));
	if (end == SIZE_MAX)
		return;
	AUTO(mem) char *head = fuzz_string(slice_part(input, 0, end + 4));
	AUTO(proxy_request) struct proxy_request r = { 0 };
	if (!proxy_request_parse(head, &r))
		return;
	AUTO(strv) struct strv allowed = { 0 };
	strv_add(&allowed, "*.example.org");
	REQUIRE(r.to.port && *r.to.host);
	REQUIRE(domains_allow(&allowed, &r.to) == str_ends(r.to.host, ".example.org"));

	AUTO(refusal) struct refusal refusal = { 0 };
	AUTO(message) struct message m = { 0 };
	struct slice sent = slice_of_buf(&r.forward);
	message_reset(&m);
	if (message_read(&m, &sent.data, &sent.size, &refusal) != MESSAGE_HEAD)
		return;
	const char *name = message_header(&m, "Host");
	struct destination named;
	REQUIRE(!sent.size && name && destination_parse(name, strlen(name), &named) &&
			str_eq(named.host, r.to.host),
		"%s", r.forward.data);
}

void fuzz_one(struct slice input)
{
	require_same_bufs(answers_to(input, fuzz_whole), answers_to(input, fuzz_piece));
	strangers_are_refused(input);
	the_proxy_forwards_to_the_host_that_it_checked(input);
}
