/* The Anthropic Messages wire format.
 *
 * Neighbours of one role share a message, and a cache mark goes inside a block. So the last block
 * written stays unclosed until we know what follows it. */
#include "daemon/provider/surface.h"

#define CACHE_MARK ",\"cache_control\":{\"type\":\"ephemeral\"}"

/* The format demands a limit. */
enum { MAX_TOKENS = 32000 };

static void begin(struct encoder *c, const char *system, json_object *tools)
{
	const struct model *m = c->model;
	json_object *request = json_strings("model", m->id);
	json_set_int(request, "max_tokens", m->max_tokens ?: m->output_limit ?: MAX_TOKENS);
	if (m->reasoning_effort) {
		json_set(request, "thinking",
			 json_strings("type", "adaptive", "display", "summarized"));
		json_set(request, "output_config", json_strings("effort", m->reasoning_effort));
	}
	if (json_count(tools))
		json_set(request, "tools", json_object_new_array());
	JSON_EACH (tool, tools)
		json_push(json_at(request, "tools"), tool_as(tool, "input_schema"));
	if (system) {
		json_object *block = json_push(json_set(request, "system", json_object_new_array()),
					       json_strings("type", "text", "text", system));
		json_set(block, "cache_control", json_strings("type", "ephemeral"));
	}
	encoder_open(c, request, "messages");
}

static void write_block(struct encoder *c, const char *role, json_object *take_block)
{
	struct buf *out = &c->spill.tail;
	if (str_eq(c->role, role)) {
		buf_add_str(out, "},");
	} else {
		/* The previous request ended here. The provider looks only 20 blocks back from a
		 * mark for what it has cached, and one reply can add more than that. */
		if (str_eq(c->role, "user"))
			c->mark_at = spill_size(&c->spill);
		buf_printf(out, "%s{\"role\":\"%s\",\"content\":[", c->role ? "}]}," : "", role);
	}
	c->role = role;
	encoder_unclosed(c, take_block);
}

/* NULL for text that is blank, which the provider refuses. */
static json_object *content_block(json_object *part)
{
	if (!part_is(part, "image"))
		return part_is_blank(part) ? NULL : part_as_text(part, "text");
	json_object *block = json_strings("type", "image");
	json_object *source =
		json_set(block, "source",
			 json_strings("type", "base64", "media_type", json_str(part, "mime")));
	json_set(source, "data", json_object_get(json_at(part, "data")));
	return block;
}

static bool add_user(struct encoder *c, json_object *message, struct err *e UNUSED)
{
	JSON_EACH (part, json_at(message, "parts")) {
		json_object *block = content_block(part);
		if (block)
			write_block(c, "user", block);
	}
	if (!str_eq(c->role, "user"))
		write_block(c, "user", json_strings("type", "text", "text", "(empty)"));
	return true;
}

static void add_result(struct encoder *c, json_object *message)
{
	json_object *result = json_strings("type", "tool_result");
	const char *status = json_str(message, "status");
	json_set(result, "tool_use_id", encoder_result_id(c, message));
	if (parts_count(message, "image")) {
		json_object *content = json_set(result, "content", json_object_new_array());
		JSON_EACH (part, json_at(message, "parts")) {
			json_object *block = content_block(part);
			if (block)
				json_push(content, block);
		}
	} else {
		json_set(result, "content", parts_join(message, "text", ""));
	}
	/* An error must have content. */
	if (status && !str_eq(status, "completed") &&
	    json_object_get_string_len(json_at(result, "content")))
		json_set_bool(result, "is_error", true);
	write_block(c, "user", result);
}

/* NULL unless the provider sealed it. */
static json_object *thinking_block(json_object *part)
{
	json_object *wire = json_at(part, "wire");
	if (json_str(wire, "data"))
		return json_strings("type", "redacted_thinking", "data", json_str(wire, "data"));
	if (!json_str(wire, "signature"))
		return NULL;
	json_object *block = json_strings("type", "thinking");
	json_set(block, "thinking", json_object_get(json_at(part, "text")));
	json_set_str(block, "signature", json_str(wire, "signature"));
	return block;
}

static json_object *call_block(struct encoder *c, json_object *message, json_object *call)
{
	json_object *block = part_named(call);
	json_set_str(block, "type", "tool_use");
	json_set(block, "id", encoder_call_id(c, message, call));
	json_set(block, "input",
		 json_object_get(json_at(call, "input")) ?: json_object_new_object());
	return block;
}

static void add_assistant(struct encoder *c, json_object *message)
{
	/* A message may not end in thinking. */
	size_t outputs = 0;
	JSON_EACH (part, json_at(message, "parts"))
		outputs += part_is(part, "call") || (part_is(part, "text") && !part_is_blank(part));
	bool replay = encoder_replays(c, message);
	JSON_EACH (part, json_at(message, "parts")) {
		json_object *block;
		if (part_is(part, "reasoning")) {
			block = replay && outputs ? thinking_block(part) : NULL;
		} else {
			block = part_is(part, "call") ? call_block(c, message, part)
						      : content_block(part);
			outputs -= block != NULL;
		}
		if (block)
			write_block(c, "assistant", block);
	}
}

static const char *end(struct encoder *c)
{
	return c->role ? CACHE_MARK "}]}]}" : "]}";
}

/* Counts are totals so far, and each event may leave some out. */
static void take_usage(struct reply *r, json_object *usage)
{
	r->usage.input = reply_tokens(usage, "input_tokens", r->usage.input);
	r->usage.output = reply_tokens(usage, "output_tokens", r->usage.output);
	r->usage.reasoning = reply_tokens(json_at(usage, "output_tokens_details"),
					  "thinking_tokens", r->usage.reasoning);
	r->usage.cache_read = reply_tokens(usage, "cache_read_input_tokens", r->usage.cache_read);
	r->usage.cache_write =
		reply_tokens(usage, "cache_creation_input_tokens", r->usage.cache_write);
}

static void take_start(struct reply *r, json_object *start, int64_t index)
{
	if (part_is(start, "text")) {
		reply_append(r, &reply_open(r, BLOCK_TEXT, index)->text, json_at(start, "text"));
	} else if (part_is(start, "tool_use")) {
		struct block *call = reply_open(r, BLOCK_CALL, index);
		reply_name_call(r, call, json_str(start, "name"), json_str(start, "id"));
		reply_add_arguments(r, call, json_at(start, "input"));
	} else if (part_is(start, "thinking") || part_is(start, "redacted_thinking")) {
		struct block *b = reply_open(r, BLOCK_REASONING, index);
		reply_append(r, &b->text, json_at(start, "thinking"));
		reply_append(r, &b->signature, json_at(start, "signature"));
		reply_keep(r, b, "data", json_at(start, "data"));
	}
}

static void take_delta(struct reply *r, json_object *delta, int64_t index)
{
	if (part_is(delta, "text_delta")) {
		reply_append(r, &reply_block(r, BLOCK_TEXT, index)->text, json_at(delta, "text"));
	} else if (part_is(delta, "thinking_delta")) {
		reply_append(r, &reply_block(r, BLOCK_REASONING, index)->text,
			     json_at(delta, "thinking"));
	} else if (part_is(delta, "signature_delta")) {
		reply_append(r, &reply_block(r, BLOCK_REASONING, index)->signature,
			     json_at(delta, "signature"));
	} else if (part_is(delta, "input_json_delta")) {
		/* The provider's own tools stream their input too, and are not ours to run. */
		struct block *call = reply_find(r, BLOCK_CALL, index);
		if (call)
			reply_add_arguments(r, call, json_at(delta, "partial_json"));
	}
}

static void take_stop(struct reply *r, const char *reason)
{
	if (str_eq(reason, "max_tokens") || str_eq(reason, "model_context_window_exceeded"))
		r->finish = FINISH_LENGTH;
	else if (str_eq(reason, "schema_enforcement_failed")) /* its calls must not run */
		r->error = json_strings("message", reason);
	else if (reason)
		r->finish = str_eq(reason, "refusal") ? FINISH_FILTERED : FINISH_STOP;
}

static void decode(struct reply *r, const char *type, json_object *event)
{
	if (str_eq(type, "content_block_delta")) {
		take_delta(r, json_at(event, "delta"), json_int(event, "index", -1));
	} else if (str_eq(type, "content_block_start")) {
		take_start(r, json_at(event, "content_block"), json_int(event, "index", -1));
	} else if (str_eq(type, "message_start")) {
		take_usage(r, json_at(json_at(event, "message"), "usage"));
	} else if (str_eq(type, "message_delta")) {
		take_usage(r, json_at(event, "usage"));
		take_stop(r, json_str(json_at(event, "delta"), "stop_reason"));
	} else if (str_eq(type, "message_stop")) {
		r->finish = r->finish ?: FINISH_STOP;
		r->ended = true;
	}
}

const struct surface messages_surface = {
	.name = "messages",
	.path = "messages",
	.key_header = "x-api-key",
	.key_prefix = "",
	.version_header = "anthropic-version: 2023-06-01",
	.begin = begin,
	.add_user = add_user,
	.add_assistant = add_assistant,
	.add_result = add_result,
	.end = end,
	.cache_mark = CACHE_MARK,
	.decode = decode,
};
