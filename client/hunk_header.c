/* The line that starts a hunk of a unified diff. */
#include "client/hunk_header.h"

#include "common/scope.h"

/* From ` -START,COUNT` or ` +START,COUNT`. Returns what follows. */
static const char *read_range(const char *at, struct hunk_range *out)
{
	char *end;
	out->start = labs(strtol(at, &end, 10));
	out->count = *end == ',' ? strtol(end + 1, &end, 10) : 1;
	return end;
}

struct hunk_header hunk_header_read(const char *line)
{
	struct hunk_header h;
	read_range(read_range(line + strlen("@@"), &h.before), &h.after);
	return h;
}
