/* The arguments of a command, as far as they are known. */
#pragma once

#include "daemon/format/bash/arena.h"
#include "daemon/format/pattern.h"

struct arg {
	const char *text;   /* with a HOLE for whatever is not known */
	const char *source; /* as written, `size` bytes of it */
	uint32_t size;
	bool splits;	  /* a hole in it may become any number of words */
	bool glob;	  /* has an unquoted wildcard */
	bool process;	  /* is the name of a pipe, from <(...) */
	bool approximate; /* the text is only roughly right */
	bool constant;	  /* holds a value that the line gave a variable */
	bool downloaded;  /* holds the output of a download */
};

struct args {
	struct arg *items;
	size_t count;
};

/* One of which nothing is known. */
extern const struct arg arg_unknown;

/* An argument that is exactly this text. */
struct arg arg_of(const char *text);
/* One that may be about this text; NULL is no clue. */
struct arg arg_roughly(const char *text);
bool arg_is_known(const struct arg *arg);
void args_add(struct arena *a, struct args *list, struct arg arg);
/* Whether any of the texts is among the patterns. */
bool args_match(struct args list, const char *patterns);
/* The list from an index on, which may be past its end. */
struct args args_from(struct args list, size_t index);
/* The texts, with a space between each two. */
const char *args_join(struct arena *a, struct args list);
