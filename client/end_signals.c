/* Being told to end, by SIGHUP, SIGINT or SIGTERM, whatever the process is waiting for. */
#include "client/end_signals.h"

#include "common/scope.h"
#include "proto/exec.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/time.h>
#include <uv.h>

enum { TICK_MS = 50, READER_PATIENCE_MS = 200, DAEMON_PATIENCE_MS = 5000 };

static const int endings[] = { SIGHUP, SIGINT, SIGTERM };

static struct {
	uv_async_t told;
	void (*on_signal)(void *data);
	void (*at_once)(void);
	struct sigaction inherited[COUNT(endings)];
	volatile sig_atomic_t signal;
	int waited_ms, full_ms[STDERR_FILENO + 1];
} ending;

/* A write that the tick has interrupted starts over, and then finds /dev/null under its number. */
static void end_signals_on_tick(UNUSED int number)
{
	int saved = errno;
	if ((ending.waited_ms += TICK_MS) > DAEMON_PATIENCE_MS)
		_exit(EXIT_SIGNAL_BASE + ending.signal);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if (poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, 0) != 0 ||
		    (ending.full_ms[fd] += TICK_MS) < READER_PATIENCE_MS)
			continue;
		int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
		dup2(null, fd);
		close(null);
	}
	errno = saved;
}

static void start_ticking(void)
{
	const struct timeval tick = { .tv_usec = TICK_MS * 1000 };
	sigaction(SIGALRM,
		  &(struct sigaction){ .sa_handler = end_signals_on_tick, .sa_flags = SA_RESTART },
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ tick, tick }, NULL);
}

static void end_signals_on_signal(int number)
{
	if (ending.signal)
		return;
	int saved = errno;
	ending.signal = number;
	/* Otherwise a background job could be stopped for its last words. */
	signal(SIGTTOU, SIG_IGN);
	start_ticking();
	if (ending.at_once)
		ending.at_once();
	uv_async_send(&ending.told);
	errno = saved;
}

static void end_signals_on_told(uv_async_t *told)
{
	ending.on_signal(told->data);
}

void end_signals_watch(void (*on_signal)(void *data), void *data, void (*at_once)(void))
{
	ending.on_signal = on_signal;
	ending.at_once = at_once;
	uv_async_init(uv_default_loop(), &ending.told, end_signals_on_told);
	ending.told.data = data;
	uv_unref((uv_handle_t *)&ending.told);
	const struct sigaction action = { .sa_handler = end_signals_on_signal,
					  .sa_flags = SA_RESTART | SA_RESETHAND };
	for (size_t i = 0; i < COUNT(endings); i++) {
		sigaction(endings[i], NULL, &ending.inherited[i]);
		/* nohup asks us to outlast the terminal. */
		if (endings[i] != SIGHUP || ending.inherited[i].sa_handler != SIG_IGN)
			sigaction(endings[i], &action, NULL);
	}
}

int end_signals_first(void)
{
	return ending.signal;
}

void end_signals_close(void)
{
	for (size_t i = 0; i < COUNT(endings); i++)
		sigaction(endings[i], &ending.inherited[i], NULL);
	uv_close((uv_handle_t *)&ending.told, NULL);
}
