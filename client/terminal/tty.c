/* The terminal's modes. */
#include "client/terminal/tty.h"

#include "common/file.h"

#include <poll.h>
#include <signal.h>
#include <termios.h>

enum { STOPPED_MS = 200 };

static const int fatal[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
			     SIGABRT, SIGSEGV, SIGBUS,	SIGFPE,	 SIGILL,  SIGXCPU };

static struct {
	struct termios found;
	volatile sig_atomic_t mode;
	bool dumb;
} tty;

/* Safe in a signal handler. */
void tty_set(enum tty_mode mode)
{
	struct termios wanted = tty.found;
	if (mode != TTY_FOUND) {
		wanted.c_iflag &= ~(ICRNL | INLCR | IGNCR);
		wanted.c_lflag &= ~(ECHO | ECHONL);
		wanted.c_oflag |= OPOST | ONLCR;
	}
	if (mode == TTY_RAW) {
		wanted.c_iflag &= ~(IXON | ISTRIP);
		wanted.c_lflag &= ~(ICANON | ISIG | IEXTEN);
		wanted.c_cc[VMIN] = 1;
		wanted.c_cc[VTIME] = 0;
	}
	int before = TAKE(tty.mode, mode);
	if (mode == TTY_FOUND && before == TTY_FOUND)
		return;
	tcsetattr(STDIN_FILENO, TCSANOW, &wanted);
	const char *paste = mode == TTY_RAW ? "\033[?2004h" : "\033[?2004l";
	if (!tty.dumb && (mode == TTY_RAW || before == TTY_RAW))
		file_write_all(STDOUT_FILENO, paste, strlen(paste));
}

static void tty_on_fatal(int number)
{
	const char *below = tty.dumb ? "\n" : "\r\033[J";
	/* A terminal that has been stopped takes no text, and must not keep us from ending. */
	if (poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, STOPPED_MS) == 0)
		tty.dumb = true;
	else if (tty.mode != TTY_FOUND)
		file_write_all(STDOUT_FILENO, below, strlen(below));
	tty_set(TTY_FOUND);
	raise(number);
}

static void tty_on_exit(void)
{
	tty_set(TTY_FOUND);
}

void tty_open(void)
{
	const char *term = getenv("TERM");
	tty.dumb = !isatty(STDOUT_FILENO) || !term || !*term || str_eq(term, "dumb");
	tcdrain(STDIN_FILENO); /* stops a background job here, before the shell's modes are saved */
	tcgetattr(STDIN_FILENO, &tty.found);
	atexit(tty_on_exit);
	signal(SIGPIPE, SIG_IGN);
	struct sigaction action = { .sa_handler = tty_on_fatal, .sa_flags = SA_RESETHAND };
	for (size_t i = 0; i < COUNT(fatal); i++)
		sigaction(fatal[i], &action, NULL);
}

bool tty_is_dumb(void)
{
	return tty.dumb;
}

void tty_suspend(void)
{
	struct sigaction handler;
	tty_set(TTY_FOUND);
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &handler);
	kill(0, SIGTSTP);
	sigaction(SIGTSTP, &handler, NULL);
	tty_set(TTY_RAW);
}
