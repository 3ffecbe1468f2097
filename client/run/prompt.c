/* The prompt of `zuno run`. */
#include "client/run/prompt.h"

#include "client/say.h"
#include "common/file.h"
#include "common/image.h"
#include "common/text.h"

#include <fcntl.h>
#include <poll.h>
#include <uniconv.h>

enum { ATTACHMENT_MAX = 10 << 20, INPUT_NOTICE_MS = 3000 };

/* Appends content as UTF-8 with no byte-order mark. False if it is not text. */
static bool add_text(struct buf *out, const struct buf *content)
{
	const char *text = buf_str(content);
	size_t size = content->size;
	AUTO(mem) char *converted = NULL;
	if (str_after(text, "\xFF\xFE") || str_after(text, "\xFE\xFF")) {
		converted = (char *)u8_conv_from_encoding("UTF-16", iconveh_question_mark, text,
							  content->size, NULL, NULL, &size);
		text = converted;
	}
	if (!text || memchr(text, 0, size))
		return false;
	size_t mark = text_bom_size(text, size);
	buf_add(out, text + mark, size - mark);
	return true;
}

json_object *prompt_attachment(const char *name, const struct buf *content, struct err *e)
{
	if (image_mime(content->data, content->size))
		return image_part(content->data, content->size);
	AUTO(buf) struct buf text = { 0 };
	AUTO(json) json_object *quoted = json_new_text(name, strlen(name));
	buf_printf(&text, "<attachment name=%s>\n", json_text(quoted, NULL));
	if (!add_text(&text, content)) {
		err_set(e, ERR_INVALID, 0, "%s is neither text nor a PNG, JPEG, GIF or WebP image",
			name);
		return NULL;
	}
	buf_printf(&text, "%s</attachment>", str_ends(text.data, "\n") ? "" : "\n");
	return json_strings("type", "text", "text", text.data);
}

static bool attach(json_object *prompt, const char *name, const struct buf *content, struct err *e)
{
	json_object *part = prompt_attachment(name, content, e);
	if (part)
		json_push(json_at(prompt, "parts")
				  ?: json_set(prompt, "parts", json_object_new_array()),
			  part);
	return part;
}

/* Any kind of file will do, such as the pipe of `-f <(git diff)`. */
static bool attach_file(json_object *prompt, const char *path, struct err *e)
{
	AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	AUTO(buf) struct buf content = { 0 };
	if (fd < 0)
		return fail(e, ERR_INVALID, errno, "cannot attach %s", path);
	if (!file_read_fd(fd, ATTACHMENT_MAX, &content, e))
		return fail(e, ERR_INVALID, 0, "cannot attach %s: %s", path, e->msg);
	return attach(prompt, path, &content, e);
}

static bool read_input(struct buf *content, struct err *e)
{
	if (isatty(STDIN_FILENO))
		return true;
	if (poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, INPUT_NOTICE_MS) == 0)
		say("waiting for piped input; if there is none, run with </dev/null");
	return file_read_fd(STDIN_FILENO, ATTACHMENT_MAX, content, e) || e->sys == EBADF ||
	       fail(e, ERR_INVALID, 0, "standard input: %s", e->msg);
}

static bool is_blank(const char *text)
{
	return !text[strspn(text, " \t\r\n")];
}

bool prompt_gather(const struct args *a, json_object **out, struct err *e)
{
	AUTO(json) json_object *prompt = json_object_new_object();
	STRV_EACH (path, &a->files)
		if (!attach_file(prompt, path, e))
			return false;
	AUTO(mem) char *words = strv_join(&a->operands, " ");
	AUTO(buf) struct buf input = { 0 };
	if (!read_input(&input, e))
		return false;
	bool input_is_prompt = is_blank(words) || str_eq(words, "-");
	AUTO(buf) struct buf piped = { 0 };
	const char *text = !input_is_prompt	      ? words
			   : add_text(&piped, &input) ? buf_str(&piped)
						      : "";
	if (is_blank(text))
		return fail(e, ERR_INVALID, 0, "give a prompt, as in: zuno run \"fix the tests\"");
	if (!input_is_prompt && input.size && !attach(prompt, "standard input", &input, e))
		return false;
	json_set_str(prompt, "text", text);
	*out = TAKE(prompt, NULL);
	return true;
}
