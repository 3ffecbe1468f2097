/* What each session last saw of a file: a fixed table, in which the least used entries give way. */
#include "daemon/files/seen.h"

#include "common/file.h"
#include "daemon/base/digest.h"

#include <pthread.h>

enum { SETS = 1024, WAYS = 16 };

struct entry {
	uint64_t session, path, used; /* two hashes, and a tick that is 0 for a free entry */
	struct version version;
};

static struct entry table[SETS][WAYS];
static uint64_t tick;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uint64_t key_of(const char *text)
{
	struct digest d = digest_of_str(text);
	d.hex[2 * sizeof(uint64_t)] = 0;
	return strtoull(d.hex, NULL, 16);
}

struct version seen_version(const struct stat *st, struct slice content)
{
	int64_t stamp = file_stamp(st);
	if (st->st_size > SEEN_CONTENT_MAX)
		content = (struct slice){ (const char *)&stamp, sizeof(stamp) };
	struct version v;
	struct digest d = digest_of(content.data, content.size);
	memcpy(v.digest, d.hex, sizeof(v.digest));
	return v;
}

static bool same_file(const struct entry *a, const struct entry *b)
{
	return a->used && a->session == b->session && a->path == b->path;
}

/* The file's entry, or else the one that it would take over. */
static struct entry *slot_for(const struct entry *key)
{
	struct entry *set = table[(key->session ^ key->path) % SETS], *oldest = set;
	for (struct entry *entry = set; entry < set + WAYS; entry++) {
		if (same_file(entry, key))
			return entry;
		oldest = entry->used < oldest->used ? entry : oldest;
	}
	return oldest;
}

void seen_mark(const char *session, const char *path, const struct version *v)
{
	struct entry key = { .session = key_of(session), .path = key_of(path) };
	pthread_mutex_lock(&lock);
	struct entry *slot = slot_for(&key);
	if (v)
		*slot = (struct entry){ key.session, key.path, ++tick, *v };
	else if (same_file(slot, &key))
		slot->used = 0;
	pthread_mutex_unlock(&lock);
}

enum seen seen_check(const char *session, const char *path, const struct version *v)
{
	struct entry key = { .session = key_of(session), .path = key_of(path) };
	pthread_mutex_lock(&lock);
	struct entry found = *slot_for(&key);
	pthread_mutex_unlock(&lock);
	if (!same_file(&found, &key))
		return SEEN_NEVER;
	return v && memcmp(v, &found.version, sizeof(*v)) == 0 ? SEEN_CURRENT : SEEN_STALE;
}

void seen_forget(const char *session)
{
	uint64_t key = key_of(session);
	pthread_mutex_lock(&lock);
	for (size_t set = 0; tick && set < SETS; set++)
		for (struct entry *entry = table[set]; entry < table[set] + WAYS; entry++)
			if (entry->session == key)
				entry->used = 0;
	pthread_mutex_unlock(&lock);
}
