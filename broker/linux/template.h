/* Mounts that bubblewrap has built once, for many sandboxes to be copied from.
 *
 * Bubblewrap rereads the mount table for every bind, so that a build costs several times what a
 * short command does. A copy has the same mounts, in namespaces of its own. */
#pragma once

#include "broker/linux/child.h"

struct template;

/* False for some minutes after several copies in a row have failed, as all do under AppArmor's
 * profile for bubblewrap.
 */
bool templates_work(void);
/* A template with this key, or NULL. The caller holds it until template_leave. */
struct template *template_find(const struct buf *key);
/* The same, newly started. It fills in the role and descriptors of spec. */
struct template *template_start(const struct buf *key, const char *session, const struct buf *setup,
				struct child_spec spec, struct err *e);
/* Asks for an init with the descriptors of spec. A failure shows as an init that says nothing. */
void template_copy(struct template *t, const struct child_spec *spec);
/* Forgets the failures so far: a copy has become ready, or bubblewrap has done no better. */
void templates_excuse(void);
/* No further copy is to be made from t, which ends as soon as nothing holds it. */
void template_retire(struct template *t);
bool template_is_retired(const struct template *t);
/* A copy has ended before it was ready. Retires t. */
void template_failed(struct template *t, const char *why);
/* Ends a hold. When a template goes, every process of its copies goes with it. */
void template_leave(struct template *t);
/* Ends a session's templates as soon as nothing holds them; with NULL, all. */
void templates_release(const char *session);
