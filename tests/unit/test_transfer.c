/* Outgoing HTTP, against a server of one thread on loopback. */
#include "tests/unit/unit.h"

#include "common/buf.h"
#include "common/file.h"
#include "common/mem.h"
#include "common/net/transfer.h"

#include <netdb.h>
#include <uv.h>

static uv_sem_t lookup_began, lookup_may_end;

/* Stands in for the C library's: a name server that does not answer. */
int getaddrinfo(const char *name UNUSED, const char *service UNUSED,
		const struct addrinfo *req UNUSED, struct addrinfo **pai UNUSED)
{
	uv_sem_post(&lookup_began);
	uv_sem_wait(&lookup_may_end);
	return EAI_AGAIN;
}

static struct {
	int listener, connections;
	const char *answer;
	uv_thread_t thread;
	char *url;
} server;

static void serve(void *data UNUSED)
{
	for (int fd; (fd = accept(server.listener, NULL, NULL)) >= 0; close(fd)) {
		char request[4096];
		server.connections++;
		while (read(fd, request, sizeof(request)) > 0)
			file_write_all(fd, server.answer, strlen(server.answer));
	}
}

static void server_listen(void)
{
	struct sockaddr_in address;
	socklen_t size = sizeof(address);
	uv_ip4_addr("127.0.0.1", 0, &address);
	server.listener = socket(AF_INET, SOCK_STREAM, 0);
	ck_assert_int_eq(bind(server.listener, (struct sockaddr *)&address, size), 0);
	ck_assert_int_eq(listen(server.listener, 4), 0);
	getsockname(server.listener, (struct sockaddr *)&address, &size);
	server.url = xformat("http://127.0.0.1:%d/a/b", ntohs(address.sin_port));
}

static void server_start(const char *answer)
{
	server_listen();
	server.answer = answer;
	uv_thread_create(&server.thread, serve, NULL);
}

/* The number of connections that it saw. */
static int server_stop(void)
{
	transfer_close_all();
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	shutdown(server.listener, SHUT_RDWR);
	uv_thread_join(&server.thread);
	return server.connections;
}

static struct {
	struct transfer *transfer;
	int status;
	struct buf body;
	struct err error;
	char *redirect;
} got;

static void on_headers(void *data UNUSED, int status)
{
	got.status = status;
}

static void on_data(void *data UNUSED, const char *bytes, size_t size)
{
	buf_add(&got.body, bytes, size);
}

static void on_done(void *data UNUSED, const struct err *e)
{
	if (e)
		got.error = *e;
	got.redirect = xstrdup(transfer_redirect(got.transfer));
	transfer_close(TAKE(got.transfer, NULL));
}

static bool admit(void *allowed, const struct sockaddr *address, struct err *e)
{
	ck_assert_int_eq(address->sa_family, AF_INET);
	return allowed || fail(e, ERR_DENIED, 0, "not this address");
}

static const struct strv no_env;
static const struct transfer_ops plain = { .on_headers = on_headers,
					   .on_data = on_data,
					   .on_done = on_done };
static const struct transfer_ops checked = { .admit = admit,
					     .on_data = on_data,
					     .on_done = on_done };
static const char hello[] = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";

static void fetch(struct transfer_request request, const struct transfer_ops *ops, void *data)
{
	request.url = request.url ?: server.url;
	request.env = &no_env;
	got.transfer = transfer_start(&request, ops, data);
	while (got.transfer)
		uv_run(uv_default_loop(), UV_RUN_ONCE);
}

TEST(one_connection_serves_many_requests)
{
	server_start(hello);
	fetch((struct transfer_request){ 0 }, &plain, NULL);
	fetch((struct transfer_request){ .body = "{}", .body_size = 2 }, &plain, NULL);
	ck_assert_int_eq(got.status, 200);
	ck_assert_str_eq(got.body.data, "hellohello");
	ck_assert_int_eq(server_stop(), 1);
}

TEST(the_proxy_variables_of_the_process_do_not_apply)
{
	server_start(hello);
	setenv("http_proxy", "unusable://", 1);
	fetch((struct transfer_request){ 0 }, &plain, NULL);
	ck_assert_int_eq(got.status, 200);
	server_stop();
}

static const struct {
	const char *host;
	bool proxied;
} hosts[] = {
	{ "127.9.9.9:80", false },
	{ "127.0.0.1.", false },
	{ "0177.1", false },
	{ "0", false },
	{ "[::1]", false },
	{ "[0:0:0:0:0:0:0:1%25lo]:8", false },
	{ "[::]", false },
	{ "[::ffff:127.0.0.2]", false },
	{ "%6cocalhost", false },
	{ "a.b.LOCALHOST.", false },
	{ "ip6-localhost", false },
	{ "128.0.0.1", true },
	{ "0.0.0.1", true },
	{ "[::2]", true },
	{ "[::ffff:10.0.0.1]", true },
	{ "notlocalhost", true },
	{ "localhost.example.org", true },
	{ "127.0.0.1.example.org", true },
	{ "localhost@example.org", true },
	{ "example.org/.localhost", true },
};

TEST_ROWS(only_loopback_escapes_the_proxy, COUNT(hosts))
{
	const struct strv env = { (char *[]){ "ALL_PROXY=proxy", NULL }, 1 };
	AUTO(mem) char *url = xformat("https://%s/v1", hosts[_i].host);
	ck_assert_msg(!transfer_proxy(&env, url) == !hosts[_i].proxied, "%s", url);
}

TEST(a_refused_address_is_not_reached_even_over_an_open_connection)
{
	server_start(hello);
	fetch((struct transfer_request){ 0 }, &checked, "allowed");
	fetch((struct transfer_request){ 0 }, &plain, NULL);
	fetch((struct transfer_request){ 0 }, &checked, NULL);
	ck_assert_int_eq(got.error.kind, ERR_DENIED);
	ck_assert_str_eq(got.body.data, "hellohello");
	ck_assert_int_eq(server_stop(), 2);
}

TEST(an_answer_ends_at_its_size_limit)
{
	server_start(hello);
	fetch((struct transfer_request){ .size_max = 5 }, &plain, NULL);
	ck_assert_int_eq(got.error.kind, 0);
	fetch((struct transfer_request){ .size_max = 4 }, &plain, NULL);
	ck_assert_int_eq(got.error.kind, ERR_TOO_LARGE);
	ck_assert_str_eq(got.body.data, "hellohell");
	server_stop();
}

TEST(a_redirect_is_reported_and_not_followed)
{
	server_start("HTTP/1.1 103 Early Hints\r\n\r\n"
		     "HTTP/1.1 302 Found\r\nLocation: ../c\r\nContent-Length: 0\r\n\r\n");
	fetch((struct transfer_request){ 0 }, &plain, NULL);
	ck_assert_int_eq(got.status, 302);
	ck_assert(str_after(got.redirect, "http://127.0.0.1:") && str_ends(got.redirect, "/c"));
	server_stop();
}

TEST(a_connection_that_is_reset_with_much_unread_ends_the_transfer_at_once)
{
	static char answer[60000] = "HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n";
	server_listen();
	struct transfer_request request = { .url = server.url, .env = &no_env, .timeout_ms = 3000 };
	got.transfer = transfer_start(&request, &plain, NULL);
	int fd = accept(server.listener, NULL, NULL);
	while (recv(fd, &(char){ 0 }, 1, MSG_DONTWAIT) < 1)
		uv_run(uv_default_loop(), UV_RUN_NOWAIT);
	ck_assert(file_write_all(fd, answer, sizeof(answer)));
	close(fd); /* with the request unread, which resets */
	while (got.transfer)
		uv_run(uv_default_loop(), UV_RUN_ONCE);
	ck_assert_msg(strstr(got.error.msg, "reset"), "%s", got.error.msg);
}

TEST(only_http_is_spoken)
{
	fetch((struct transfer_request){ .url = "file:///dev/null" }, &plain, NULL);
	ck_assert_int_eq(got.error.kind, ERR_CONFIG);
}

TEST(closing_does_not_wait_for_a_name_lookup)
{
	struct transfer_request request = { .url = "http://model.invalid/", .env = &no_env };
	uv_sem_init(&lookup_began, 0);
	uv_sem_init(&lookup_may_end, 0);
	struct transfer *t = transfer_start(&request, &plain, NULL);
	while (uv_sem_trywait(&lookup_began) != 0)
		uv_run(uv_default_loop(), UV_RUN_NOWAIT);
	transfer_close(t);
	transfer_close_all();
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	ck_assert_int_eq(uv_loop_close(uv_default_loop()), 0);
	uv_sem_post(&lookup_may_end);
}
