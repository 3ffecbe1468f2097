/* Reading keys and pastes from a terminal's bytes. */
#include "client/terminal/keys.h"

#include <sys/param.h>
#include <unistr.h>

#define PASTE_END "\033[201~"

/* What follows Esc. */
static const struct {
	const char *bytes;
	uint32_t key;
} sequences[] = {
	{ "[A", KEY_UP },	    { "OA", KEY_UP },
	{ "[B", KEY_DOWN },	    { "OB", KEY_DOWN },
	{ "[C", KEY_RIGHT },	    { "OC", KEY_RIGHT },
	{ "[D", KEY_LEFT },	    { "OD", KEY_LEFT },
	{ "[H", KEY_HOME },	    { "OH", KEY_HOME },
	{ "[1~", KEY_HOME },	    { "[7~", KEY_HOME },
	{ "[F", KEY_END },	    { "OF", KEY_END },
	{ "[4~", KEY_END },	    { "[8~", KEY_END },
	{ "[3~", KEY_DELETE },	    { "d", KEY_WORD_DELETE },
	{ "[1;5D", KEY_WORD_LEFT }, { "[1;5C", KEY_WORD_RIGHT },
	{ "[1;3D", KEY_WORD_LEFT }, { "[1;3C", KEY_WORD_RIGHT },
	{ "b", KEY_WORD_LEFT },	    { "f", KEY_WORD_RIGHT },
	{ "\r", KEY_NEWLINE },	    { "\x7F", CONTROL('W') },
	{ "[13;2u", KEY_NEWLINE },  { "[27;2;13~", KEY_NEWLINE },
	{ "[5~", KEY_PAGE_UP },	    { "[6~", KEY_PAGE_DOWN },
	{ "[200~", KEY_PASTE },
};

/* Each of these gives the size of what it read, or 0 if that is not whole yet. */
static size_t read_escape(const char *at, size_t left, uint32_t *key)
{
	*key = KEY_ESCAPE;
	if (left < 2)
		return 0;
	for (size_t i = 0; i < COUNT(sequences); i++)
		if (str_after(at + 1, sequences[i].bytes)) {
			*key = sequences[i].key;
			return 1 + strlen(sequences[i].bytes);
		}
	if (at[1] != '[' && at[1] != 'O')
		return 1;
	size_t size = 2 + strspn(at + 2, "0123456789:;<=>?$ ");
	if (size == left)
		return 0;
	*key = KEY_UNKNOWN;
	return size + 1;
}

static size_t read_character(const char *at, size_t left, uint32_t *key)
{
	int size = u8_mbtoucr(key, (const uint8_t *)at, left);
	if (size < 0 || !*key)
		*key = KEY_UNKNOWN;
	else if (*key == CONTROL('H'))
		*key = KEY_BACKSPACE;
	return size == -2 ? 0 : MAX(size, 1);
}

static bool read_paste(struct keys *k)
{
	const char *at = buf_str(&k->bytes) + k->at, *stop = buf_str(&k->bytes) + k->bytes.size;
	const char *end = memmem(at, stop - at, PASTE_END, strlen(PASTE_END));
	/* The last bytes may be the start of the end, or half a CRLF. */
	for (; at < (end ?: stop) && (end || stop - at > (ptrdiff_t)strlen(PASTE_END)); at++)
		if (*at && !str_after(at, "\r\n"))
			buf_add_char(&k->pasted, *at == '\r' ? '\n' : *at);
	k->at = (end ? end + strlen(PASTE_END) : at) - buf_str(&k->bytes);
	k->pasting = !end;
	return end;
}

/* Programs that play the terminal end a line with CRLF or LF, and so does the kernel for a line
 * that was typed before we started. Ctrl-J comes by itself. */
static uint32_t read_line_end(struct keys *k, uint32_t key)
{
	if (key == KEY_ENTER) {
		k->sends_cr = true;
		k->at += k->bytes.data[k->at] == '\n';
	}
	bool ends_burst = k->at > 1 && k->at == k->bytes.size && k->bytes.data[k->at - 1] == '\n';
	return key == KEY_NEWLINE && ends_burst && !k->sends_cr ? KEY_ENTER : key;
}

static uint32_t read_key(struct keys *k, bool settled)
{
	if (!k->pasting && k->at < k->bytes.size) {
		const char *at = k->bytes.data + k->at;
		uint32_t key;
		size_t size = (*at == KEY_ESCAPE ? read_escape
						 : read_character)(at, k->bytes.size - k->at, &key);
		if (!size && !settled)
			return 0;
		k->at += size ?: 1;
		if (key != KEY_PASTE)
			return read_line_end(k, key);
		k->pasting = true;
		drop_buf(&k->pasted);
	}
	return k->pasting && read_paste(k) ? KEY_PASTE : 0;
}

uint32_t keys_next(struct keys *k, bool settled)
{
	uint32_t key = read_key(k, settled);
	if (!key && k->at)
		buf_consume(&k->bytes, TAKE(k->at, 0));
	return key;
}

bool keys_undecided(const struct keys *k)
{
	return !k->pasting && k->at < k->bytes.size;
}

bool key_is_text(uint32_t key)
{
	return key >= ' ' && key < KEY_UP && (key < KEY_BACKSPACE || key >= 0xA0);
}

void drop_keys(struct keys *k)
{
	drop_buf(&k->bytes);
	drop_buf(&k->pasted);
}
