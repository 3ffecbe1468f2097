/* Bash's syntax as a tree, with only as much structure as a judgement needs. */
#pragma once

#include "daemon/format/bash/arena.h"

enum { SYNTAX_DEPTH_MAX = 100 };

/* A stretch of a word. */
struct part {
	struct part *next;
	enum {
		PART_TEXT,
		PART_PARAMETER, /* `text` is its name */
		PART_COMMANDS,	/* $(...) */
		PART_PROCESS,	/* <(...) */
		PART_NUMBER,	/* arithmetic */
		PART_OPAQUE,	/* an array's elements or subscript */
		PART_EXTGLOB,
	} kind : 8;
	bool quoted;
	char op; /* the `-` of ${a:-b}, say, or the `>` of >(...), or 0 */
	uint32_t size;
	const char *text; /* for PART_COMMANDS, set by whoever has a guess at their output */
	union {
		struct node *commands; /* for PART_COMMANDS and PART_PROCESS */
		struct word *inner;    /* for the others; may be NULL; two for ${a/b/c} */
	};
};

struct word {
	struct word *next;
	struct part *parts;
	const char *source;
	uint32_t size;
	bool assignment; /* before a command's name */
	bool downloaded; /* set by whoever finds that a substitution in it fetches something */
};

struct redirect {
	struct redirect *next;
	enum {
		REDIRECT_READ,
		REDIRECT_WRITE,
		REDIRECT_APPEND,
		REDIRECT_TEXT, /* a here-document or here-string */
		REDIRECT_COPY, /* of a descriptor */
	} kind;
	bool is_stdin;
	struct word *target;
};

/* Any node may have words, which for all but a simple command are data, and redirections. */
struct node {
	struct node *next, *children;
	struct word *words;
	struct redirect *redirects;
	enum {
		NODE_SIMPLE,
		NODE_GROUP,
		NODE_SUBSHELL,
		NODE_PIPELINE,
		NODE_CHAIN,    /* joined by && and ||: only the first child is sure to run */
		NODE_BRANCHES, /* no child is sure to run */
		NODE_FOR,      /* the first word is the variable */
		NODE_FUNCTION, /* the word is its name */
	} kind;
	bool background;
};

struct script {
	struct node *root; /* after an error, all that could be read around it */
	const char *error; /* the first one, or NULL */
	bool too_complex;  /* the error is a limit, and the rest was not read */
};

/* The tree lives in the arena, and borrows text. `posix` reads it as dash would: without
 * ((...)), [[...]], $'...' and &>. Takes its work from the budget. */
struct script syntax_read(struct arena *a, const char *text, size_t size, bool posix,
			  size_t *budget);
