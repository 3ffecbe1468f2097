/* The mount plan: which mounts give a command the view that a policy describes. Pure. */
#pragma once

#include "common/strv.h"

/* What the policy says of a path. One path may have several. */
enum role {
	ROLE_WRITABLE = 1 << 0,
	ROLE_PROTECTED = 1 << 1,
	ROLE_HIDDEN = 1 << 2,
	ROLE_EXPOSED = 1 << 3,
	ROLE_WORKSPACE = 1 << 4,
	ROLE_ALIAS = 1 << 5,
	ROLE_CACHE = 1 << 6,
	ROLE_TEMPORARY = 1 << 7, /* private: `source`, or without one a tmpfs */
	ROLE_DEV = 1 << 8,
	ROLE_PROC = 1 << 9,
	ROLE_HELD_LINK = 1 << 10,
	ROLE_UNWATCHED = 1 << 11,
	ROLE_GONE = 1 << 12, /* hidden, then removed; an overlay may still show it */
};

/* Which file this is. Zeroed when that is not known. */
struct object {
	uint64_t device, inode;
};

/* A path that exists, unless it has ROLE_GONE. All but an alias are canonical, a held link up to
 * its last name. */
struct place {
	char *path;
	unsigned roles;
	bool directory;
	struct object object;
	char *source;	  /* what stands in for a cache or temporary place; where an alias leads */
	const char *text; /* borrowed: what stands in for a hidden file, or NULL */
};

struct places {
	struct place *items;
	size_t count;
};

enum mount_kind {
	MOUNT_READ_ONLY, /* the host's own */
	MOUNT_WRITABLE,	 /* the host's own */
	MOUNT_PRIVATE,	 /* a directory of Zuno's, writable */
	MOUNT_CACHE,	 /* the same, laid over the host's content where the kernel can */
	MOUNT_SCRATCH,	 /* a writable tmpfs */
	MOUNT_DEV,
	MOUNT_PROC,
	MOUNT_MASK,    /* an empty, read-only directory */
	MOUNT_BLANK,   /* a read-only file that holds the text in `source`, if any */
	MOUNT_BARRIER, /* a file that cannot be opened */
	MOUNT_LINK,    /* no mount, but a symbolic link to `source` */
	MOUNT_HELD,    /* a symbolic link of the host's, bound onto itself */
	MOUNT_KINDS,
};

struct mount {
	enum mount_kind kind;
	char *target, *source;
	bool directory;
	bool pin;	      /* shows what is there anyway, so that it cannot be renamed */
	bool unwatched;	      /* a command goes on if the host detaches it */
	struct object object; /* the source; for a mount that hides, what it hides */
	uint64_t layer_inode; /* of a cache's `source`, once that has been made */
	size_t parent;	      /* the index of the mount that it lies in */
};

/* In mounting order. The first is `/`. */
struct plan {
	struct mount *mounts;
	size_t count;
};

/* Sorts `places`. The result does not depend on the order in which they came. */
void plan_make(struct places *places, struct plan *out);
void drop_plan(struct plan *p);
void drop_places(struct places *p);

/* Whether a command's writes there outlast it. */
static inline bool mount_persists(enum mount_kind kind)
{
	return kind == MOUNT_WRITABLE || kind == MOUNT_PRIVATE || kind == MOUNT_CACHE;
}

static inline bool mount_is_cache(const struct mount *m)
{
	return m->kind == MOUNT_CACHE && !m->pin;
}

static inline bool mount_hides(enum mount_kind kind)
{
	return kind == MOUNT_MASK || kind == MOUNT_BLANK || kind == MOUNT_BARRIER;
}

static inline bool object_eq(struct object a, struct object b)
{
	return a.device == b.device && a.inode == b.inode;
}
