/* Joins the caller's terminal to a command's own pty.
 *
 * Usually the terminal is raw and the pty does all the editing. It is left alone, and unread, while
 * the job is in the background. In a pipeline it stays as it is and whole lines are passed on,
 * unless the command shows by its pty's settings that it wants single keys or a secret. */
#include "client/exec/terminal.h"

#include "common/mem.h"
#include "proto/command.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { RECHECK_MS = 100, KEYS_SIZE = 4096 };

/* Another open file of the same terminal, whose flags are ours to set. */
static int reopen(int fd)
{
	const int flags = O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC;
	unsigned number;
	bool is_master = ioctl(fd, TIOCGPTN, &number) == 0; /* opening that makes a new one */
	AUTO(mem) char *name = xformat("/proc/self/fd/%d", fd);
	int own = is_master ? -1 : open(name, flags);
	if (own < 0 && !is_master && tcgetsid(fd) == getsid(0))
		own = open("/dev/tty", flags); /* after su, the device is another user's */
	return own >= 0 ? own : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

void terminal_open(struct terminal *t)
{
	*t = (struct terminal){ .fd = -1, .pty = -1 };
	unsigned first = 0;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		unsigned device;
		if (ioctl(fd, TIOCGDEV, &device) < 0)
			continue;
		if (t->fd < 0) {
			t->fd = reopen(fd);
			first = device;
		}
		if (device == first)
			t->stdio |= STDIO_PTY_IN << fd;
	}
	struct stat out;
	t->shared = t->fd >= 0 && fstat(STDOUT_FILENO, &out) == 0 &&
		    (S_ISFIFO(out.st_mode) || S_ISSOCK(out.st_mode));
}

void terminal_restore(struct terminal *t)
{
	t->raw = false;
	if (TAKE(t->changed, false))
		tcsetattr(t->fd, TCSANOW, &t->saved);
}

void drop_terminal(struct terminal *t)
{
	terminal_restore(t);
	drop_fd(&t->fd);
	drop_fd(&t->pty);
	drop_buf(&t->typed);
	drop_buf(&t->echo);
}

struct winsize terminal_size(const struct terminal *t)
{
	struct winsize size = { 0 };
	if (t->fd >= 0)
		ioctl(t->fd, TIOCGWINSZ, &size);
	/* The pty starts with no size in pixels. Adding one would be a SIGWINCH as it starts. */
	return (struct winsize){ .ws_row = size.ws_row, .ws_col = size.ws_col };
}

void terminal_pass_size(const struct terminal *t)
{
	struct winsize size = terminal_size(t);
	if (t->pty >= 0 && size.ws_col)
		ioctl(t->pty, TIOCSWINSZ, &size);
}

static bool has_local_flags(int fd, tcflag_t flags)
{
	struct termios settings;
	return tcgetattr(fd, &settings) == 0 && (settings.c_lflag & flags) == flags;
}

static void enter_raw(struct terminal *t)
{
	if (t->changed || tcgetattr(t->fd, &t->saved) < 0)
		return;
	struct termios raw = t->saved;
	cfmakeraw(&raw);
	raw.c_cflag = t->saved.c_cflag;
	if (!(t->stdio & STDIO_PTY_OUT) || !(t->stdio & STDIO_PTY_ERR))
		raw.c_oflag = t->saved.c_oflag; /* what we pipe to another may end up here */
	/* Under `make -j` another of us may have done it, and only that one can undo it. */
	t->raw = raw.c_lflag == t->saved.c_lflag && raw.c_iflag == t->saved.c_iflag;
	if (!t->raw)
		t->raw = t->changed = tcsetattr(t->fd, TCSANOW, &raw) == 0;
	terminal_pass_size(t);
}

int terminal_adjust(struct terminal *t)
{
	t->listening = false;
	if (t->pty < 0)
		return -1;
	pid_t foreground = tcgetpgrp(t->fd); /* fails if it is not our controlling terminal */
	if (foreground > 0 && foreground != getpgrp()) {
		t->raw = t->changed =
			false; /* the shell has taken it back, with its own settings */
		return RECHECK_MS;
	}
	bool is_input = t->stdio & STDIO_PTY_IN;
	if ((is_input && !t->shared) || !has_local_flags(t->pty, ICANON | ECHO))
		enter_raw(t);
	else
		terminal_restore(t);
	t->listening = t->raw || (is_input && has_local_flags(t->fd, ICANON));
	return is_input && !t->shared && t->changed ? -1 : RECHECK_MS;
}

struct pollfd terminal_wants(const struct terminal *t)
{
	if (t->typed.size)
		return (struct pollfd){ .fd = t->pty, .events = POLLOUT };
	return (struct pollfd){ .fd = t->listening ? t->fd : -1, .events = POLLIN };
}

/* A program that edits lines or runs jobs by itself gives these keys its own meaning. */
static enum terminal_key interpret(struct terminal *t)
{
	struct termios pty;
	if (tcgetattr(t->pty, &pty) < 0 || !(pty.c_lflag & ISIG))
		return KEY_NONE;
	char *suspend =
		pty.c_cc[VSUSP] ? memchr(t->typed.data, pty.c_cc[VSUSP], t->typed.size) : NULL;
	if (suspend && tcgetpgrp(t->pty) == tcgetsid(t->pty)) {
		buf_cut(&t->typed, suspend - t->typed.data);
		return KEY_SUSPEND;
	}
	if (pty.c_lflag & ICANON && pty.c_cc[VINTR] &&
	    memchr(t->typed.data, pty.c_cc[VINTR], t->typed.size))
		return KEY_INTERRUPT;
	return KEY_NONE;
}

/* A line that the terminal has edited and shown. One without a newline was ended by Ctrl-D. */
static void take_line(struct terminal *t)
{
	struct termios pty;
	if (has_local_flags(t->fd, ECHO))
		buf_add(&t->echo, t->typed.data, t->typed.size);
	if (!str_ends(buf_str(&t->typed), "\n") && tcgetattr(t->pty, &pty) == 0)
		buf_add_char(&t->typed, (char)pty.c_cc[VEOF]);
}

static enum terminal_key read_keys(struct terminal *t)
{
	if (!t->raw && !has_local_flags(t->fd, ICANON) && isatty(t->fd))
		return KEY_NONE; /* a pager has just begun, and the keys are its own */
	ssize_t size = read(t->fd, buf_reserve(&t->typed, KEYS_SIZE), KEYS_SIZE);
	if (size <= 0 && !isatty(t->fd))
		return KEY_HANG_UP;
	if (size < 0)
		return KEY_NONE;
	buf_grew(&t->typed, size);
	if (t->raw)
		return interpret(t);
	take_line(t);
	return KEY_NONE;
}

enum terminal_key terminal_move(struct terminal *t)
{
	enum terminal_key key = t->typed.size ? KEY_NONE : read_keys(t);
	ssize_t size = t->typed.size ? write(t->pty, t->typed.data, t->typed.size) : 0;
	if (size >= 0 || errno != EAGAIN)
		buf_consume(&t->typed, size < 0 ? t->typed.size : (size_t)size);
	return key;
}

/* The pty has put a carriage return before each newline, and the terminal would add another. */
static void remove_returns(struct buf *bytes)
{
	size_t kept = 0;
	for (size_t at = 0; at < bytes->size; at++)
		if (bytes->data[at] != '\r' || bytes->data[at + 1] != '\n')
			bytes->data[kept++] = bytes->data[at];
	buf_cut(bytes, kept);
}

void terminal_filter(void *terminal, struct buf *bytes)
{
	struct terminal *t = terminal;
	struct termios now;
	if (tcgetattr(t->fd, &now) == 0 && now.c_oflag & OPOST && now.c_oflag & ONLCR)
		remove_returns(bytes);
	size_t same = 0;
	while (same < bytes->size && same < t->echo.size && bytes->data[same] == t->echo.data[same])
		same++;
	buf_consume(&t->echo, same == bytes->size ? same : t->echo.size);
	buf_consume(bytes, same);
}
