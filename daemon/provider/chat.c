/* The Chat Completions wire format. */
#include "common/mem.h"
#include "daemon/provider/surface.h"

static const char *const reasoning_fields[] = { "reasoning_content", "reasoning" };

static void begin(struct encoder *c, const char *system, json_object *tools)
{
	const struct model *m = c->model;
	const char *effort = c->quirks & QUIRK_NO_REASONING ? "none" : m->reasoning_effort;
	json_object *request = json_strings("model", m->id, "reasoning_effort", effort);
	if (!(c->quirks & QUIRK_NO_EXTRAS))
		json_set_bool(json_set(request, "stream_options", json_object_new_object()),
			      "include_usage", true);
	if (m->openai_hosted)
		encoder_set_cache_key(c, request, system);
	bool newer = m->openai_hosted != !!(c->quirks & QUIRK_OTHER_TOKEN_LIMIT);
	if (m->max_tokens)
		json_set_int(request, newer ? "max_completion_tokens" : "max_tokens",
			     m->max_tokens);
	if (json_count(tools))
		json_set(request, "tools", json_object_new_array());
	JSON_EACH (tool, tools) {
		json_object *entry = json_strings("type", "function");
		json_set(entry, "function", tool_as(tool, "parameters"));
		json_push(json_at(request, "tools"), entry);
	}
	encoder_open(c, request, "messages");
	if (system)
		encoder_item(c, "system", json_strings("role", "system", "content", system));
}

static json_object *image_block(json_object *image)
{
	json_object *block = json_strings("type", "image_url");
	json_set(json_set(block, "image_url", json_object_new_object()), "url", part_as_url(image));
	return block;
}

static void write_user(struct encoder *c, json_object *take_content)
{
	if (c->quirks & QUIRK_ALTERNATE_ROLES &&
	    (str_eq(c->role, "user") || str_eq(c->role, "tool")))
		encoder_item(c, "assistant", json_strings("role", "assistant", "content", "..."));
	json_object *item = json_strings("role", "user");
	json_set(item, "content", take_content);
	encoder_item(c, "user", item);
}

/* A tool message holds only text, and nothing may come between the results of one reply. So
 * their images follow the last of them, in a user message. */
static void write_held_images(struct encoder *c)
{
	if (c->held)
		write_user(c, TAKE(c->held, NULL));
}

static bool add_user(struct encoder *c, json_object *message, struct err *e UNUSED)
{
	json_object *parts = json_at(message, "parts");
	write_held_images(c);
	if (json_count(parts) <= 1 && !parts_count(message, "image")) {
		write_user(c, parts_join(message, "text", ""));
		return true;
	}
	json_object *content = json_object_new_array();
	JSON_EACH (part, parts)
		json_push(content,
			  part_is(part, "image") ? image_block(part) : part_as_text(part, "text"));
	write_user(c, content);
	return true;
}

static void add_result(struct encoder *c, json_object *message)
{
	json_object *item = json_strings("role", "tool");
	json_object *id = json_set(item, "tool_call_id", encoder_result_id(c, message));
	json_set(item, "content", parts_join(message, "text", ""));
	JSON_EACH (part, json_at(message, "parts")) {
		if (!part_is(part, "image"))
			continue;
		AUTO(mem) char *label = xformat("Image from call %s:", json_object_get_string(id));
		c->held = c->held ?: json_object_new_array();
		json_push(c->held, json_strings("type", "text", "text", label));
		json_push(c->held, image_block(part));
	}
	encoder_item(c, "tool", item);
}

static json_object *call_item(struct encoder *c, json_object *message, json_object *call)
{
	json_object *item = json_strings("type", "function");
	json_set(item, "id", encoder_call_id(c, message, call));
	json_object *function = json_set(item, "function", part_named(call));
	json_set(function, "arguments", part_arguments(call));
	json_object *extra = json_at(json_at(call, "wire"), "extra_content");
	if (extra && encoder_owns(c, message))
		json_set(item, "extra_content", json_object_get(extra));
	return item;
}

static void replay_reasoning(json_object *item, json_object *message)
{
	json_object *details = json_at(json_at(message, "wire"), "opaque");
	if (details)
		json_set(item, "reasoning_details", json_object_get(details));
	JSON_EACH (part, json_at(message, "parts")) {
		const char *field = json_str(json_at(part, "wire"), "field");
		if (field)
			json_set(item, field, json_object_get(json_at(part, "text")));
	}
}

static void add_assistant(struct encoder *c, json_object *message)
{
	bool has_calls = parts_count(message, "call"), has_text = parts_count(message, "text");
	if (!has_calls && !has_text)
		return;
	write_held_images(c);
	json_object *item = json_strings("role", "assistant");
	json_set(item, "content", has_text ? parts_join(message, "text", "") : NULL);
	if (has_calls && encoder_owns(c, message))
		replay_reasoning(item, message);
	if (has_calls)
		json_set(item, "tool_calls", json_object_new_array());
	JSON_EACH (part, json_at(message, "parts"))
		if (part_is(part, "call"))
			json_push(json_at(item, "tool_calls"), call_item(c, message, part));
	encoder_item(c, "assistant", item);
}

static const char *end(struct encoder *c)
{
	write_held_images(c);
	return "]}";
}

static void take_text(struct reply *r, json_object *text)
{
	if (json_object_get_string_len(text))
		reply_append(r, &reply_block(r, BLOCK_TEXT, -1)->text, text);
}

/* Mistral's reasoning models send a list of chunks in place of the text. */
static void take_content(struct reply *r, json_object *content)
{
	take_text(r, content);
	JSON_EACH (chunk, content) {
		if (reply_is_too_large(r))
			return;
		take_text(r, json_at(chunk, "text"));
		JSON_EACH (thought, json_at(chunk, "thinking"))
			reply_append(r, &reply_block(r, BLOCK_REASONING, -1)->text,
				     json_at(thought, "text"));
	}
}

/* Servers that send both names send the same text under each. */
static void take_reasoning(struct reply *r, json_object *delta)
{
	for (size_t i = 0; i < COUNT(reasoning_fields); i++) {
		json_object *text = json_at(delta, reasoning_fields[i]);
		if (!json_object_get_string_len(text))
			continue;
		struct block *b = reply_block(r, BLOCK_REASONING, -1);
		if (!b->text.size)
			json_set_str(b->wire, "field", reasoning_fields[i]);
		reply_append(r, &b->text, text);
		return;
	}
}

/* OpenRouter's signed reasoning. Its text comes in pieces, and must go back whole. */
static void take_detail(struct reply *r, json_object *detail)
{
	const char *type = json_str(detail, "type");
	if (!type)
		return;
	const char *streamed = str_eq(type, "reasoning.text") || str_eq(type, "reasoning.summary")
				       ? strchr(type, '.') + 1
				       : NULL;
	int64_t index = json_int(detail, "index", -1);
	struct block *b = reply_find(r, BLOCK_OPAQUE, -1);
	if (!streamed || !b || b->index != index || !str_eq(b->name, streamed)) {
		b = reply_open(r, BLOCK_OPAQUE, index);
		b->name = xstrdup(streamed);
	}
	JSON_MEMBERS (key, value, detail) {
		json_object *known = json_at(b->wire, key);
		if (str_eq(key, streamed))
			reply_append(r, &b->text, value);
		else if (!known ||
			 (json_object_get_string_len(value) && !json_object_equal(known, value)))
			reply_keep(r, b, key, value);
	}
}

static struct block *call_for(struct reply *r, json_object *delta)
{
	int64_t index = json_int(delta, "index", -1);
	const char *id = json_str(delta, "id");
	struct block *call = reply_find(r, BLOCK_CALL, index);
	if (id && *id) {
		for (size_t i = r->count; i-- > 0;)
			if (str_eq(json_str(r->blocks[i].wire, "id"), id) &&
			    (index < 0 || r->blocks[i].index < 0 || r->blocks[i].index == index))
				return &r->blocks[i];
		/* A call's id may come in a later delta than the one that opened the call. */
		if (call && (json_at(call->wire, "id") ||
			     (call->name && json_str(json_at(delta, "function"), "name"))))
			call = NULL;
	}
	return call ?: reply_open(r, BLOCK_CALL, index);
}

static void take_call(struct reply *r, json_object *delta)
{
	json_object *function = json_at(delta, "function");
	struct block *call = call_for(r, delta);
	reply_name_call(r, call, json_str(function, "name"), json_str(delta, "id"));
	reply_add_arguments(r, call, json_at(function, "arguments"));
	reply_keep(r, call, "extra_content", json_at(delta, "extra_content"));
}

static void take_finish(struct reply *r, const char *reason, json_object *choice)
{
	if (str_eq(reason, "error") || json_at(choice, "error"))
		reply_fail(r, json_at(choice, "error"));
	else if (str_eq(reason, "length") || str_eq(reason, "model_length"))
		r->finish = FINISH_LENGTH;
	else if (str_eq(reason, "content_filter"))
		r->finish = FINISH_FILTERED;
	else if (reason && *reason && !r->finish)
		r->finish = FINISH_STOP;
}

static void decode(struct reply *r, const char *type UNUSED, json_object *event)
{
	json_object *choices = json_at(event, "choices");
	reply_take_usage(r, json_at(event, "usage"), "prompt_tokens", "completion_tokens");
	if (!json_count(choices))
		return;
	json_object *choice = json_object_array_get_idx(choices, 0);
	json_object *delta = json_at(choice, "delta");
	take_reasoning(r, delta);
	JSON_EACH (detail, json_at(delta, "reasoning_details"))
		if (!reply_is_too_large(r))
			take_detail(r, detail);
	take_content(r, json_at(delta, "content"));
	take_text(r, json_at(delta, "refusal"));
	JSON_EACH (call, json_at(delta, "tool_calls"))
		if (!reply_is_too_large(r))
			take_call(r, call);
	struct block *latest = reply_find(r, BLOCK_CALL, -1);
	if (latest)
		reply_keep(r, latest, "extra_content", json_at(delta, "extra_content"));
	take_finish(r, json_str(choice, "finish_reason"), choice);
}

const struct surface chat_surface = {
	.name = "chat",
	.path = "chat/completions",
	.key_header = "Authorization",
	.key_prefix = "Bearer ",
	.begin = begin,
	.add_user = add_user,
	.add_assistant = add_assistant,
	.add_result = add_result,
	.end = end,
	.ends_loosely = true,
	.decode = decode,
};
