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

bool job_catch_signals(struct job *j, struct err *e)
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
	sigprocmask(SIG_BLOCK, &set, &j->inherited_mask);
	j->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return j->signals >= 0 || fail(e, ERR_IO, errno, "cannot watch signals");
}

void job_release_signals(struct job *j)
{
	sigprocmask(SIG_SETMASK, &j->inherited_mask, NULL);
}

bool job_begin_message(struct job *j, int fd)
{
	bool full = poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, 0) == 0;
	if (full && j->told_to_end)
		return false;
	sigset_t fatal;
	sigemptyset(&fatal);
	for (size_t i = 0; full && i < COUNT(handled); i++)
		if (asks_for_end(handled[i]))
			sigaddset(&fatal, handled[i]);
	sigprocmask(SIG_UNBLOCK, &fatal, &j->message_mask);
	return true;
}

void job_end_message(struct job *j)
{
	sigprocmask(SIG_SETMASK, &j->message_mask, NULL);
}

void job_say(struct job *j, const char *message)
{
	if (!job_begin_message(j, STDERR_FILENO))
		return;
	say("%s", message);
	job_end_message(j);
}

static bool forward(struct job *j, int number, struct err *e)
{
	if (!j->started || j->exit)
		return true;
	json_object *payload = json_object_new_object();
	json_set_int(payload, "signal", number);
	return job_send(j, EXEC_SIGNAL, payload, e);
}

static void note_interruption(struct job *j)
{
	uint64_t now = clock_ms(), before = TAKE(j->interrupted_at, now);
	if (before && now - before <= INSIST_MS && !j->kill_at)
		j->kill_at = now + GRACE_MS;
}

/* Stops `whom`, which includes us, and the command with it. Returns once we are continued, or at
 * once where no shell could continue us. */
static bool suspend(struct job *j, pid_t whom, struct err *e)
{
	if (!forward(j, SIGSTOP, e))
		return false;
	terminal_restore(&j->terminal);
	sigset_t stop, before;
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	sigprocmask(SIG_UNBLOCK, &stop, &before);
	kill(whom, SIGTSTP);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return forward(j, SIGCONT, e);
}

/* With no command to pass it to, a signal ends the wait: for an answer, or for a slow reader. */
static void give_up(struct job *j, int number)
{
	drop_json(&j->exit);
	j->exit = json_object_new_object();
	json_set_int(j->exit, "exit", EXIT_SIGNAL_BASE + number);
	for (size_t i = 0; i < FROM_COUNT; i++)
		drop_output(&j->outputs[i]);
}

bool job_on_signal(struct job *j, struct err *e)
{
	struct signalfd_siginfo info;
	if (read(j->signals, &info, sizeof(info)) != sizeof(info))
		return true;
	int number = (int)info.ssi_signo;
	if (number == SIGTSTP)
		return suspend(j, getpid(), e);
	if (number == SIGWINCH || number == SIGCONT) {
		terminal_pass_size(&j->terminal);
		return true;
	}
	j->told_to_end |= asks_for_end(number);
	if (!j->started || j->exit)
		give_up(j, number);
	else if (asks_for_end(number) && number != SIGHUP)
		note_interruption(j);
	return forward(j, number, e);
}

bool job_on_key(struct job *j, enum terminal_key key, struct err *e)
{
	if (key == KEY_SUSPEND)
		return suspend(j, 0, e);
	if (key == KEY_INTERRUPT)
		note_interruption(j);
	if (key == KEY_HANG_UP) {
		/* Closing the pty hangs the command up in its turn. */
		drop_output(&j->outputs[FROM_PTY]);
		drop_terminal(&j->terminal);
	}
	return true;
}

bool job_check_deadline(struct job *j, int *timeout_ms, struct err *e)
{
	if (!j->kill_at)
		return true;
	uint64_t now = clock_ms();
	if (now >= j->kill_at) {
		j->kill_at = 0;
		return forward(j, SIGKILL, e);
	}
	if (*timeout_ms < 0 || j->kill_at - now < (uint64_t)*timeout_ms)
		*timeout_ms = (int)(j->kill_at - now);
	return true;
}
