/* What "always" answers have saved. */
#include "daemon/call/standing_answers.h"

#include "common/id.h"
#include "common/mem.h"

static struct grant {
	struct id session;
	char *permission, *pattern;
} * grants;
static size_t grant_count;

void grants_add(const char *session, const char *permission, const struct strv *patterns)
{
	STRV_EACH (pattern, patterns)
		*PUSH(grants, grant_count) =
			(struct grant){ id_from(session), xstrdup(permission), xstrdup(pattern) };
}

static bool covered(const char *session, const char *permission, const char *piece)
{
	for (size_t i = 0; i < grant_count; i++)
		if (str_eq(grants[i].session.text, session) &&
		    str_eq(grants[i].permission, permission) &&
		    gate_grant_covers(permission, grants[i].pattern, piece))
			return true;
	return false;
}

bool grants_cover(const char *session, const struct ask *a)
{
	STRV_EACH (piece, &a->patterns)
		if (!covered(session, a->permission, piece))
			return false;
	return a->patterns.count && a->always.count && !a->human_only;
}

json_object *grants_json(const char *session)
{
	json_object *list = json_object_new_array();
	for (size_t i = 0; i < grant_count; i++)
		if (str_eq(grants[i].session.text, session))
			json_push(list, json_strings("permission", grants[i].permission, "pattern",
						     grants[i].pattern, "action", "always",
						     "source", "this session"));
	return list;
}

void grants_withdraw(const char *session)
{
	for (size_t i = grant_count; i-- > 0;) {
		if (!str_eq(grants[i].session.text, session))
			continue;
		free(grants[i].permission);
		free(grants[i].pattern);
		grants[i] = grants[--grant_count];
	}
}
