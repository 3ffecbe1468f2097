/* The password that TCP clients give. */
#include "daemon/http/password.h"

#include "common/file.h"
#include "common/image.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"
#include "daemon/base/digest.h"

#include <nettle/base16.h>
#include <nettle/memops.h>
#include <strings.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <uv.h>

enum {
	RANDOM_BYTES = 24,
	FILE_SIZE_MAX = 4096,
	FAILURE_DELAY_MS = 500,
	/* A delay alone would not slow a client that guesses on many connections at once. So each
	   failure also adds to its address's debt, which time pays off, and an address whose debt
	   is over the credit is refused without a look at its password. */
	FAILURE_COST_MS = 200,
	FAILURE_CREDIT_MS = 250 * FAILURE_COST_MS,
};

/* Digests are compared in place of the passwords. They all have one length, so the time that a
 * comparison takes tells nothing of the password's length. */
static struct digest expected;
static char *place;
/* By a hash of the peer's address: when its failures will have been paid off. */
static uint64_t paid_at_ms[1024];

static bool generate(const char *path, struct err *e)
{
	uint8_t random[RANDOM_BYTES];
	char line[BASE16_ENCODE_LENGTH(RANDOM_BYTES) + 1];
	if (getentropy(random, sizeof(random)) < 0)
		return fail(e, ERR_IO, errno, "cannot generate a password");
	base16_encode_update(line, sizeof(random), random);
	line[sizeof(line) - 1] = '\n';
	return file_replace(path, line, sizeof(line), 0600, e);
}

/* Appends the file's first line. */
static bool read_password(const char *path, struct buf *out, struct err *e)
{
	AUTO(buf) struct buf text = { 0 };
	struct stat st;
	if (stat(path, &st) < 0 ? !generate(path, e) : st.st_mode & 077 && chmod(path, 0600) < 0)
		return fail(e, ERR_IO, errno, "cannot keep a password in %s", path);
	if (!file_read(path, FILE_SIZE_MAX, &text, e))
		return false;
	const char *line = buf_str(&text) + text_bom_size(text.data, text.size);
	size_t size = strcspn(line, "\r\n");
	buf_add(out, line, size);
	return size || fail(e, ERR_CONFIG, 0, "%s is empty; remove it to have one generated", path);
}

bool password_open(const char *given, const char *data_dir, struct err *e)
{
	AUTO(buf) struct buf credentials = { 0 };
	buf_printf(&credentials, "zuno:%s", given ?: "");
	place = given ? xstrdup(PASSWORD_VARIABLE) : path_join(data_dir, PASSWORD_FILE);
	if (!given && !read_password(place, &credentials, e))
		return false;
	expected = digest_of(credentials.data, credentials.size);
	return true;
}

const char *password_place(void)
{
	return place;
}

static bool is_right(const char *authorization)
{
	static const char scheme[] = "Basic ";
	AUTO(buf) struct buf login = { 0 };
	if (strncasecmp(authorization, scheme, strlen(scheme)) != 0 ||
	    !image_decode(authorization + strlen(scheme), &login))
		return false;
	struct digest actual = digest_of(login.data, login.size);
	return memeql_sec(actual.hex, expected.hex, strlen(expected.hex));
}

static bool challenge(struct refusal *r, const char *problem)
{
	refuse(r, 401, "unauthorized",
	       "%s: use Basic authentication as user zuno, with the password that is in %s on the "
	       "server",
	       problem, place);
	buf_add_str(&r->headers, "WWW-Authenticate: Basic realm=\"zuno\", charset=\"UTF-8\"\r\n");
	return false;
}

bool password_check(const char *authorization, const struct in6_addr *peer, struct refusal *r)
{
	if (!authorization)
		return challenge(r, "no password was given");
	/* An IPv6 client can choose any address of its /64, so only that prefix counts. */
	size_t known = IN6_IS_ADDR_V4MAPPED(peer) ? sizeof(*peer) : sizeof(*peer) / 2;
	uint64_t *paid_at = &paid_at_ms[text_hash(0, peer, known) % COUNT(paid_at_ms)];
	uint64_t now = uv_now(uv_default_loop());
	if (*paid_at > now + FAILURE_CREDIT_MS) {
		refuse(r, 429, "too_many_failures",
		       "too many wrong passwords came from this address; try again in a second");
		buf_add_str(&r->headers, "Retry-After: 1\r\n");
	} else if (is_right(authorization)) {
		return true;
	} else {
		*paid_at = MAX(*paid_at, now) + FAILURE_COST_MS;
		challenge(r, "the user name or password is wrong");
	}
	r->delay_ms = FAILURE_DELAY_MS;
	return false;
}
