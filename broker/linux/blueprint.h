/* A blueprint: the encoded setup for a policy, as the disk is now. Equal bytes give equal
 * sandboxes. */
#pragma once

#include "broker/base/setup.h"

/* All that sandboxes have hidden in the overlays of caches. While any sandbox has a mount on such
 * a path, its overlay goes on showing it to all, even after the host has removed it. */
struct overlay_secrets {
	struct strv files, directories;
};

/* Appends the blueprint to `out`. It also hides those secrets that the host has removed, and *gone
 * tells whether there are any. This looks at the disk, so it is for a task. */
bool blueprint_draw(const struct sandbox_policy *p, bool native,
		    const struct overlay_secrets *secrets, bool *gone, struct buf *out,
		    struct err *e);
/* Does once, before the loop runs, what each worker's first drawing would otherwise repeat. */
void blueprint_warm(void);

static inline void drop_overlay_secrets(struct overlay_secrets *s)
{
	drop_strv(&s->files);
	drop_strv(&s->directories);
}
