/* What a resolved model holds. For this directory alone. */
#pragma once

#include "common/buf.h"
#include "daemon/provider/provider.h"

struct model {
	unsigned refs;
	char *name;	/* PROVIDER/MODEL */
	const char *id; /* the part after the first slash */
	const struct surface *surface;
	bool openai_transport; /* it knows OpenAI's newer parameters */
	bool openai_hosted;    /* the catalog's own endpoint */

	char *url;
	char *origin; /* scheme, host and port: all of the URL that a message may show */
	struct strv headers;
	struct strv secrets; /* struck from whatever the server says */
	struct strv env;

	int64_t context_limit, output_limit; /* 0 if unknown */
	int64_t max_tokens;		     /* 0 sends none, where the surface allows */
	json_object *cost;
	json_object *body; /* members that the user adds to each request */
	char *reasoning_effort;
	bool seal_reasoning, single_text_block;

	/* 0 is no limit. */
	int64_t timeout_ms, header_timeout_ms, chunk_timeout_ms, sealed_age_max_ms;
	int64_t attempts_max, recovery_window_ms;
};

struct model *model_ref(struct model *m);
/* Appends text with the model's credentials struck out. */
void model_redact(const struct model *m, const char *text, struct buf *out);
