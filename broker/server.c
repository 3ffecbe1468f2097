/* Serving the socket that the broker was started with. */
#include "broker/server.h"

#include "broker/connection.h"
#include "broker/linux/blueprint.h"
#include "broker/linux/child.h"
#include "common/log.h"
#include "common/notify.h"
#include "common/proc.h"
#include "common/unix_socket.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <uv.h>

static const int stop_signals[] = { SIGTERM, SIGINT, SIGHUP };

/* Whoever can send us a command can act as this user. */
static bool check_user(int fd, struct err *e)
{
	return unix_peer_is_us(fd) ||
	       fail(e, ERR_DENIED, 0, "refused a connection from another user than uid %u",
		    geteuid());
}

static void stop(void)
{
	uv_stop(uv_default_loop());
}

static void server_on_connection(UNUSED uv_poll_t *listener, UNUSED int status, UNUSED int events)
{
	AUTO(fd) int fd = accept4(BROKER_FD, NULL, NULL, SOCK_CLOEXEC);
	struct err e;
	if (fd < 0)
		return;
	if (check_user(fd, &e))
		connection_start(TAKE(fd, -1), stop);
	else
		log_line(LOG_WARNING, "%s", e.msg);
}

static void server_on_signal(UNUSED uv_signal_t *handle, UNUSED int number)
{
	stop();
}

static bool open_socket(struct err *e)
{
	static uv_poll_t listener;
	int listening;
	if (getsockopt(BROKER_FD, SOL_SOCKET, SO_ACCEPTCONN, &listening,
		       &(socklen_t){ sizeof(listening) }) < 0)
		return fail(
			e, ERR_INVALID, 0,
			"there is no socket on descriptor %d; zunod or zuno-broker.socket starts "
			"this program",
			BROKER_FD);
	if (listening) {
		uv_poll_init(uv_default_loop(), &listener, BROKER_FD);
		uv_poll_start(&listener, UV_READABLE, server_on_connection);
	} else if (check_user(BROKER_FD, e)) {
		connection_start(BROKER_FD, stop);
	} else {
		return false;
	}
	return true;
}

bool server_run(struct err *e)
{
	static uv_signal_t signals[COUNT(stop_signals)];
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_IGN);
	if (prctl(PR_SET_DUMPABLE, 0) < 0 || chdir("/") < 0)
		return fail(e, ERR_IO, errno, "cannot set up the process");
	if (!open_socket(e) || !child_init(e))
		return false;
	for (size_t i = 0; i < COUNT(signals); i++) {
		uv_signal_init(uv_default_loop(), &signals[i]);
		uv_signal_start(&signals[i], server_on_signal, stop_signals[i]);
	}
	notify_systemd("READY=1");
	blueprint_warm();
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	connection_close_all();
	proc_end_descendants();
	return true;
}
