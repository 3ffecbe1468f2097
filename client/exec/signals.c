/* What signals, and the keys that stand for them, do to a command of `zuno exec`. */
#include "client/exec/exec_loop.h"

#include "client/say.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <uv.h>

/* A second interruption within INSIST_MS leaves the command GRACE_MS to end by itself. */
enum { INSIST_MS = 5000, GRACE_MS = 2000 };

static const int handled[] = { SIGHUP,	SIGINT,	 SIGQUIT, SIGTERM, SIGUSR1,
			       SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH };

static bool asks_for_end(int number)
{
	return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
}

static uint64_t clock_ms(void)
{
	return uv_hrtime() / 1000000;
}

bool exec_catch_signals(struct exec_loop *x, struct err *e)
{
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT(handled); i++) {
		struct sigaction inherited;
		/* What the caller had ignored, as nohup does, stays ignored. */
		if (sigaction(handled[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
			sigaddset(&set, handled[i]);
	}
	signal(SIGPIPE, SIG_IGN);
	sigprocmask(SIG_BLOCK, &set, &x->inherited_mask);
	x->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return x->signals >= 0 || fail(e, ERR_IO, errno, "cannot watch signals");
}

void exec_release_signals(struct exec_loop *x)
{
	sigprocmask(SIG_SETMASK, &x->inherited_mask, NULL);
}

bool exec_begin_message(struct exec_loop *x, int fd)
{
	bool full = poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, 0) == 0;
	if (full && x->told_to_end)
		return false;
	sigset_t fatal;
	sigemptyset(&fatal);
	for (size_t i = 0; full && i < COUNT(handled); i++)
		if (asks_for_end(handled[i]))
			sigaddset(&fatal, handled[i]);
	sigprocmask(SIG_UNBLOCK, &fatal, &x->message_mask);
	return true;
}

void exec_end_message(struct exec_loop *x)
{
	sigprocmask(SIG_SETMASK, &x->message_mask, NULL);
}

void exec_say(struct exec_loop *x, const char *message)
{
	if (!exec_begin_message(x, STDERR_FILENO))
		return;
	say("%s", message);
	exec_end_message(x);
}

static bool forward(struct exec_loop *x, int number, struct err *e)
{
	if (!x->started || x->exit)
		return true;
	json_object *payload = json_object_new_object();
	json_set_int(payload, "signal", number);
	return exec_send(x, EXEC_SIGNAL, payload, e);
}

static void note_interruption(struct exec_loop *x)
{
	uint64_t now = clock_ms(), before = TAKE(x->interrupted_at, now);
	if (before && now - before <= INSIST_MS && !x->kill_at)
		x->kill_at = now + GRACE_MS;
}

/* Stops `whom`, which includes us, and the command with it. Returns once we are continued, or at
 * once where no shell could continue us. */
static bool suspend(struct exec_loop *x, pid_t whom, struct err *e)
{
	if (!forward(x, SIGSTOP, e))
		return false;
	terminal_restore(&x->terminal);
	sigset_t stop, before;
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	sigprocmask(SIG_UNBLOCK, &stop, &before);
	kill(whom, SIGTSTP);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return forward(x, SIGCONT, e);
}

/* With no command to pass it to, a signal ends the wait: for an answer, or for a slow reader. */
static void give_up(struct exec_loop *x, int number)
{
	drop_json(&x->exit);
	x->exit = json_object_new_object();
	json_set_int(x->exit, "exit", EXIT_SIGNAL_BASE + number);
	for (size_t i = 0; i < FROM_COUNT; i++)
		drop_output(&x->outputs[i]);
}

bool exec_on_signal(struct exec_loop *x, struct err *e)
{
	struct signalfd_siginfo info;
	if (read(x->signals, &info, sizeof(info)) != sizeof(info))
		return true;
	int number = (int)info.ssi_signo;
	if (number == SIGTSTP)
		return suspend(x, getpid(), e);
	if (number == SIGWINCH || number == SIGCONT) {
		terminal_pass_size(&x->terminal);
		return true;
	}
	x->told_to_end |= asks_for_end(number);
	if (!x->started || x->exit)
		give_up(x, number);
	else if (asks_for_end(number) && number != SIGHUP)
		note_interruption(x);
	return forward(x, number, e);
}

bool exec_on_key(struct exec_loop *x, enum terminal_key key, struct err *e)
{
	if (key == KEY_SUSPEND)
		return suspend(x, 0, e);
	if (key == KEY_INTERRUPT)
		note_interruption(x);
	if (key == KEY_HANG_UP) {
		/* Closing the pty hangs the command up in its turn. */
		drop_output(&x->outputs[FROM_PTY]);
		drop_terminal(&x->terminal);
	}
	return true;
}

bool exec_check_deadline(struct exec_loop *x, int *timeout_ms, struct err *e)
{
	if (!x->kill_at)
		return true;
	uint64_t now = clock_ms();
	if (now >= x->kill_at) {
		x->kill_at = 0;
		return forward(x, SIGKILL, e);
	}
	if (*timeout_ms < 0 || x->kill_at - now < (uint64_t)*timeout_ms)
		*timeout_ms = (int)(x->kill_at - now);
	return true;
}
