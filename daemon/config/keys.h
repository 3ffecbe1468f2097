/* The table of configuration keys. It yields validation, trust classes, defaults and documents. */
#pragma once

#include "common/json.h"

/* The forms that a value may take. */
enum {
	KEY_STRING = 1 << 0,
	KEY_INTEGER = 1 << 1, /* whole, and at least `least` */
	KEY_NUMBER = 1 << 2,  /* not negative */
	KEY_BOOLEAN = 1 << 3,
	KEY_FALSE = 1 << 4,
	KEY_NULL = 1 << 5,
	KEY_LIST = 1 << 6,   /* of strings */
	KEY_OBJECT = 1 << 7, /* whose members have rows of their own */
	KEY_JSON = 1 << 8,   /* an object that is passed on unread */
};

/* When a project layer may set a key. */
enum key_class {
	PROJECT_NEVER,
	PROJECT_HOST_COMMAND, /* only where trust.project_host_commands admits the checkout */
	PROJECT_AFTER_TRUST,
	PROJECT_ALWAYS,
};

/* How a value is seen to be no looser than the one in force. Any project may set such a value. */
enum key_order {
	ORDER_NONE,
	ORDER_CHOICES, /* an earlier choice is tighter */
	ORDER_FALSE,   /* false is tighter */
	ORDER_TRUE,
	ORDER_LIMIT,  /* lower is tighter, and 0 is no limit */
	ORDER_SUBSET, /* a list with fewer items is tighter */
};

struct key {
	const char *name; /* dotted; `*` stands for a name that the user chooses */
	unsigned forms;
	enum key_class project;
	const char *help;
	const char *fallback;	    /* the default, as JSON */
	const char *const *choices; /* for a string: NULL-terminated */
	int64_t least;
	enum key_order order;
	bool adds_up;	 /* a list that layers extend instead of replacing */
	bool secret;	 /* never shown */
	bool credential; /* a variable that it reads is kept from commands */
	bool optional;	 /* an unset {env:} below it only warns, as the entry may go unused */
	bool program;	 /* an entry that is a host command as a whole once it has a `command` */
};

/* Ends with a zeroed row. A row comes after that of its parent. */
extern const struct key keys[];
/* The row of a whole layer, whose name is empty. */
extern const struct key key_root;

/* The last segment of k's name if k is directly below parent, and otherwise NULL. */
const char *key_below(const struct key *k, const struct key *parent);
/* The row for a member of parent; NULL if it can have no such member. */
const struct key *key_child(const struct key *parent, const char *member);
/* The default of the row with exactly this name, borrowed; NULL if it has none. */
json_object *key_default(const char *name);
/* The position of value among k's choices, or -1. */
int key_choice(const struct key *k, const char *value);
/* What k accepts, in words. The caller frees the result. */
char *key_expects(const struct key *k);
/* The dotted name of a member of the value at path. The caller frees the result. */
char *key_path(const char *path, const char *member);
