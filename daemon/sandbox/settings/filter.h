/* Copying a tool's configuration without its credentials. Pure, but that XML loads libxml2. */
#pragma once

#include "common/buf.h"
#include "common/strv.h"

struct filter {
	struct buf out;
	bool withheld; /* something was left out that may be a credential */
	/* If not NULL, patterns for the only variables that a credential may still refer to. */
	const struct strv *passed;
};

/* Each appends to f->out the settings in a text with LF line ends. Comments are left out. False if
 * the text cannot be parsed, and f->out must then not be used. */
typedef bool filter_fn(struct filter *f, const char *text);
filter_fn filter_npmrc, filter_yarnrc, filter_ini, filter_mysql, filter_properties;
filter_fn filter_toml;
filter_fn filter_json, filter_yaml, filter_xml;

/* The rest is for those. Whether a key, or an element, is where a credential is kept. */
bool filter_is_secret_name(const char *name);
/* Appends to `out` what may be shown of the value of a key, and is false if the setting must go. */
bool filter_value(struct filter *f, bool secret_name, const char *value, struct buf *out);
/* Notes what is left out whole, such as a comment. */
void filter_skip(struct filter *f, const char *text, size_t size);
