/* Authorized paths. What is judged is a directory held open and a name in it, and the file tools
 * act through that handle alone: a call reaches the directory that was approved, or it fails. */
#pragma once

#include "daemon/authority/authority.h"

#include <sys/stat.h>

/* How the file tools describe a path to a model. */
#define FILE_PATH_HELP "Absolute, or relative to the workspace"

enum pin_use {
	PIN_READ,    /* a file; the host's, if the session's /tmp has none by that name */
	PIN_BROWSE,  /* a directory, which is then the one held, or a file */
	PIN_WRITE,   /* a file that need not exist, nor need the directories above it */
	PIN_PUBLISH, /* the same for Zuno's own output: no link is followed, and nothing is judged
		      */
};

struct pinned {
	const struct authority *authority;
	char *path;    /* absolute and free of links, as commands see it */
	char *real;    /* the same on the host, which differs in the session's /tmp */
	char *rest;    /* the segments below `directory`; empty if that is the path itself */
	int directory; /* the deepest one that existed; -1 if `problem` kept it from being held */
	int problem;   /* an errno that must not be told before the call is admitted */
	char *refusal; /* the same, if the problem is a link or an unclear name on the way */
	bool is_private, through_link;
	struct stat st; /* as it was found; st_mode is 0 if it was missing */
};

/* Pins a path and judges it into v, by the rules of `permission` and by the sandbox policy. A
 * failure tells nothing of what the rules deny. The authority must outlive *out, which is set and
 * is to be freed either way. Safe off the loop. */
bool pinned_new(const struct authority *a, const char *spelled, enum pin_use use,
		const char *permission, struct verdict *v, struct pinned **out, struct err *e);
/* Judges what is pinned once more, under an authority that replaces its own. No name is resolved
 * again. */
bool pinned_judge(struct pinned *p, const struct authority *a, const char *spelled,
		  enum pin_use use, const char *permission, struct verdict *v, struct err *e);
void pinned_free(struct pinned *p);

/* Also judges it under `read`, for another tool whose result tells of its content. */
void pinned_judge_content(const struct pinned *p, const char *spelled, struct verdict *v);
/* The path for people: relative, if it is in the workspace. Borrowed from p. */
const char *pinned_title(const struct pinned *p);

/* The rest is for admitted calls, and may run off the loop. */

/* Opens the regular file, with O_RDONLY or O_RDWR. A missing one is ERR_NOT_FOUND. */
bool pinned_open(const struct pinned *p, int access, int *fd, struct stat *st, struct err *e);
/* The same for the directory that PIN_BROWSE found. */
bool pinned_open_directory(const struct pinned *p, int *fd, struct err *e);
/* Says that the file does not exist, and is false. */
bool pinned_missing(const struct pinned *p, struct err *e);
/* Fails unless st is the very file that was found when the path was pinned. */
bool pinned_check_same(const struct pinned *p, const struct stat *st, struct err *e);
/* Fails unless the name still leads to what was pinned, for a helper that must go by name. */
bool pinned_check_name(const struct pinned *p, struct err *e);
/* Holds a file below the directory that PIN_BROWSE found, for pinned_open. Follows no link, and
 * judges nothing. */
struct pinned *pinned_below(const struct pinned *p, const char *relative);
/* Whether a listing may show the name of what is below the directory, or a search its content. */
bool pinned_shows(const struct pinned *p, const char *relative, bool is_directory, bool content);
