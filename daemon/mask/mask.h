/* Replacing the secrets in a text by masks, such as [masked:DB_PASSWORD]. Safe on any thread, but
 * for the counting of references. */
#pragma once

#include "common/json.h"
#include "daemon/mask/spans.h"
#include "daemon/mask/values.h"

/* How much on each side of a place decides whether it is part of a secret. */
enum { MASK_CONTEXT = 8 << 10 };

/* The secrets that are known at one moment. Shared, and not changed once made. Wherever it is NULL,
 * only secrets of well-known form are found. */
struct secrets;

struct secrets *secrets_new(const struct values *v);
struct secrets *secrets_ref(struct secrets *s);
void drop_secrets(struct secrets **s);
/* Whether there is more than one reference. */
bool secrets_are_shared(const struct secrets *s);

/* In order and apart. Their names are borrowed from s. Takes time linear in the text. */
struct spans mask_find(const struct secrets *s, struct slice text);
/* Appends text[from, to), masked. The rest of the text is context: a secret that the range cuts
 * through is masked too. Returns `to`, or the end of the secret that it cuts. */
size_t mask_range(const struct secrets *s, struct slice text, size_t from, size_t to,
		  struct buf *out);
/* These work in place, the second on every string that is a value within an object or array. */
void mask_buf(const struct secrets *s, struct buf *text);
void mask_json(const struct secrets *s, json_object *value);
/* For a text that is still growing, or whose end is lost: its size, less an end that may be the
 * start of a secret. */
size_t mask_settled_size(const struct secrets *s, struct slice text);
/* For a text whose beginning is lost: the size of a start that may be the end of a secret. */
size_t mask_severed_size(const struct secrets *s, struct slice text);

/* Something in a text that is written like a mask. */
struct mask {
	size_t start, end;
	struct slice name;
};

/* Finds the first at or after `from`. */
bool mask_next(struct slice text, size_t from, struct mask *out);
/* Whether Zuno gives masks this name, so that it is more than text that looks like one. */
bool mask_is_real(const struct secrets *s, struct slice name);
