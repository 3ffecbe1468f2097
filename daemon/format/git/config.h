/* Reading Git's configuration format exactly as Git does, and telling which settings are inert. */
#pragma once

#include "common/buf.h"

/* Far above any real configuration file. */
enum { GIT_CONFIG_MAX = 4 << 20 };

struct git_setting {
	char *key;	   /* section[.subsection].name, in lower case but for the subsection */
	char *value;	   /* NULL for a bare name */
	size_t start, end; /* the bytes of `name = value` in the text */
};

struct git_config {
	struct git_setting *settings;
	size_t count;
};

/* Appends the settings. False at a syntax error, after those before it. */
bool git_config_parse(const char *text, size_t size, struct git_config *out);
/* The same for a file, which counts as empty if it cannot be read. Gives its size. Blocks. */
size_t git_config_read(const char *path, struct git_config *out);
void drop_git_config(struct git_config *c);

/* Whether the setting can make Git neither run a program nor write outside the repository. */
bool git_setting_is_inert(const struct git_setting *s);
/* Appends a setting that is not inert, as a section of its own. */
void git_setting_write(const struct git_setting *s, struct buf *out);
