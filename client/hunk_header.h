/* The `@@ -START,COUNT +START,COUNT @@` line of a unified diff. */
#pragma once

struct hunk_range {
	long start, count;
};

struct hunk_header {
	struct hunk_range before, after;
};

/* `line` starts with `@@`. */
struct hunk_header hunk_header_read(const char *line);
