/* One permission request, waiting for a typed line. */
#include "client/exec/question.h"

#include "client/ask.h"
#include "common/file.h"

#include <poll.h>

enum { QUIET_MS = 400, PATIENCE_ROUNDS = 100, LINE_SIZE = 4096 };

/* Someone who was typing a moment ago is typing still, and has not seen the question. */
static void discard_typing(int terminal, struct termios settings)
{
	settings.c_lflag &= ~ICANON; /* so that half a line counts */
	settings.c_cc[VMIN] = 1;
	tcsetattr(terminal, TCSANOW, &settings);
	struct pollfd keys = { .fd = terminal, .events = POLLIN };
	for (int round = 0; round < PATIENCE_ROUNDS && poll(&keys, 1, round ? QUIET_MS : 0) > 0;
	     round++)
		tcflush(terminal, TCIFLUSH);
}

static void show(struct question *q)
{
	AUTO(buf) struct buf text = { 0 };
	ask_describe(&text, q->request);
	tcflush(q->terminal, TCIFLUSH);
	file_write_all(q->terminal, text.data, text.size);
}

void question_open(struct question *q, int terminal, json_object *request)
{
	*q = (struct question){ .request = json_object_get(request), .terminal = terminal };
	tcdrain(terminal); /* stops a background job here, before the shell's settings are saved */
	tcgetattr(terminal, &q->saved);
	struct termios lines = q->saved;
	lines.c_iflag |= ICRNL;
	lines.c_oflag |= OPOST | ONLCR;
	lines.c_lflag |= ICANON | ECHO | ISIG;
	discard_typing(terminal, lines);
	tcsetattr(terminal, TCSANOW, &lines);
	show(q);
}

const char *question_read(struct question *q)
{
	ssize_t size = read(q->terminal, buf_reserve(&q->line, LINE_SIZE), LINE_SIZE);
	if (size < 0 && errno == EAGAIN)
		return NULL;
	if (size <= 0) {
		file_write_all(q->terminal, "\n", 1);
		return "reject";
	}
	buf_grew(&q->line, size);
	if (q->line.data[q->line.size - 1] != '\n')
		return NULL;
	buf_cut(&q->line, strcspn(q->line.data, "\r\n"));
	const char *reply = ask_reply_for(q->request, q->line.data);
	buf_cut(&q->line, 0);
	if (!reply)
		show(q);
	return reply;
}

void drop_question(struct question *q)
{
	if (q->request)
		tcsetattr(q->terminal, TCSANOW, &q->saved);
	drop_json(&q->request);
	drop_buf(&q->line);
}
