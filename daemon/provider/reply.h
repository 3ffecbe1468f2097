/* An assistant message while it streams in, in terms common to the surfaces. */
#pragma once

#include "daemon/provider/model.h"

enum { REPLY_SIZE_MAX = 32 * 1024 * 1024, REPLY_BLOCKS_MAX = 4096 };

enum block_kind {
	BLOCK_TEXT,
	BLOCK_REASONING,
	BLOCK_CALL,
	BLOCK_OPAQUE, /* no part, but an entry of wire.opaque: its `wire`, with its text as `name`
		       */
};

struct block {
	enum block_kind kind;
	int64_t index;	 /* the provider's number for it, or -1 */
	struct buf text; /* a call's arguments */
	struct buf signature;
	size_t shown;	   /* how much of the text was previewed */
	char *name;	   /* of a call's tool */
	json_object *wire; /* an object, for what the provider needs back */
	bool cut_off;
};

/* Zeroed is empty. */
struct reply {
	struct block *blocks;
	size_t count;
	size_t size; /* grows with whatever the model adds, and so measures progress too */
	struct {
		int64_t input, output, cache_read, cache_write, reasoning;
	} usage;
	enum { FINISH_NONE, FINISH_STOP, FINISH_LENGTH, FINISH_FILTERED } finish;
	bool ended; /* the last event has come */
	json_object *error;
	double cost; /* if the provider states it */
};

/* Each block is valid until the next is opened. */
struct block *reply_open(struct reply *r, enum block_kind kind, int64_t index);
/* The latest of this kind with this index, or with any for -1; NULL if none. */
struct block *reply_find(struct reply *r, enum block_kind kind, int64_t index);
/* The same, opened if need be. */
struct block *reply_block(struct reply *r, enum block_kind kind, int64_t index);
/* Appends a string to a block's text or signature. Anything else adds nothing. */
void reply_append(struct reply *r, struct buf *to, json_object *string);
/* Takes a piece of a call's arguments, or all of them as an object. */
void reply_add_arguments(struct reply *r, struct block *call, json_object *arguments);
/* Takes a call's name and the provider's id for it. The first of each that is not empty stays. */
void reply_name_call(struct reply *r, struct block *call, const char *name, const char *id);
/* Keeps a value in a block's `wire`, unless it is NULL. */
void reply_keep(struct reply *r, struct block *b, const char *key, json_object *value);
/* Takes usage in OpenAI's manner, where the input includes what was cached. */
void reply_take_usage(struct reply *r, json_object *usage, const char *input, const char *output);
/* A count of tokens; the fallback for one that is absent, zero or beyond belief. */
int64_t reply_tokens(json_object *usage, const char *key, int64_t fallback);
/* error may be NULL. */
void reply_fail(struct reply *r, json_object *error);

bool reply_is_too_large(const struct reply *r);
/* The finished message, which the caller owns. */
json_object *reply_message(struct reply *r, const struct model *m);
void drop_reply(struct reply *r);
