/* Telling which values, or parts of them, are secrets. Safe on any thread. */
#pragma once

#include "daemon/format/edit/lines.h"

/* A shorter text turns up by chance. */
enum { DISTINCT_SIZE_MIN = 8, SECRET_NAME_MAX = 64, VALUES_MAX = 8192 };

struct value {
	char *name;	 /* of letters, digits and `_.-` */
	char *text;	 /* by which it is recognized */
	size_t from, to; /* the secret within it, on one line: all, or such as a URL's password */
	/* A text that is either of these proves nothing alone, and is masked only beside its name.
	 */
	bool common;  /* short, or a well-known default */
	bool tracked; /* a file that Git tracks has it */
	bool is_new;  /* no search of those files has looked for it */
};

/* Zeroed is empty. It holds each name and text once, and at most VALUES_MAX of them. */
struct values {
	struct value *items;
	size_t count;
	size_t limit;	/* if not 0, it takes no more than so many */
	size_t changes; /* grows whenever an item does, or the list */
};

/* How much speaks for a value's being secret, beside its name and its look. */
enum suspicion {
	SUSPECT_NOTHING,
	SUSPECT_PLACE,	 /* it stands where little but secrets are kept */
	SUSPECT_CERTAIN, /* it is used as a credential */
};

/* Adds whatever of a variable or setting is secret. */
void values_consider(struct values *v, struct slice name, struct slice text, enum suspicion s);
/* Adds the tokens and private keys of well-known form that a text holds. False if it has none. */
bool values_add_forms(struct values *v, struct slice name, struct slice text);
void values_merge(struct values *v, const struct values *more);
/* `to` is empty. */
void values_copy(const struct values *from, struct values *to);
void drop_values(struct values *v);

/* Whether a byte may be in a value's name. */
bool value_name_allows(char c);
