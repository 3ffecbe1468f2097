/* An assistant message while it streams in, in terms common to the surfaces. */
#include "daemon/provider/reply.h"

#include "common/id.h"
#include "common/mem.h"
#include "common/text.h"
#include "daemon/provider/surface.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

enum { KEPT_DEPTH_MAX = JSON_DEPTH_MAX / 2 };

struct block *reply_open(struct reply *r, enum block_kind kind, int64_t index)
{
	struct block *b = PUSH(r->blocks, r->count);
	*b = (struct block){ .kind = kind, .index = index, .wire = json_object_new_object() };
	r->size++;
	return b;
}

struct block *reply_find(struct reply *r, enum block_kind kind, int64_t index)
{
	for (size_t i = r->count; i-- > 0;)
		if (r->blocks[i].kind == kind && (index < 0 || r->blocks[i].index == index))
			return &r->blocks[i];
	return NULL;
}

struct block *reply_block(struct reply *r, enum block_kind kind, int64_t index)
{
	return reply_find(r, kind, index) ?: reply_open(r, kind, index);
}

void reply_append(struct reply *r, struct buf *to, json_object *string)
{
	size_t size = json_object_get_string_len(string);
	if (size)
		buf_add(to, json_object_get_string(string), size);
	r->size += size;
}

void reply_add_arguments(struct reply *r, struct block *call, json_object *arguments)
{
	if (!arguments || json_object_is_type(arguments, json_type_string)) {
		reply_append(r, &call->text, arguments);
		return;
	}
	/* An empty object is how some servers open a call whose arguments then stream. */
	const char *text = json_text(arguments, NULL);
	if (str_eq(text, "{}"))
		return;
	buf_cut(&call->text, 0);
	buf_add_str(&call->text, text);
	r->size += call->text.size;
}

void reply_name_call(struct reply *r, struct block *call, const char *name, const char *id)
{
	if (name && *name && !call->name) {
		call->name = xstrdup(name);
		r->size += strlen(name);
	}
	if (id && *id && !json_at(call->wire, "id")) {
		json_set_str(call->wire, "id", id);
		r->size += strlen(id);
	}
}

/* json-c reads NaN and bytes that are not UTF-8, which it would write back, and storing a value
 * nests it deeper. Each would leave a history that can never be read or sent again. */
static bool can_be_stored(json_object *value, int depth)
{
	if (depth > KEPT_DEPTH_MAX)
		return false;
	if (json_object_is_type(value, json_type_double))
		return isfinite(json_object_get_double(value));
	if (json_object_is_type(value, json_type_string))
		return text_is_valid(json_object_get_string(value),
				     json_object_get_string_len(value));
	JSON_EACH (item, value)
		if (!can_be_stored(item, depth + 1))
			return false;
	JSON_MEMBERS (key, member, value)
		if (!text_is_valid(key, strlen(key)) || !can_be_stored(member, depth + 1))
			return false;
	return true;
}

void reply_keep(struct reply *r, struct block *b, const char *key, json_object *value)
{
	size_t size;
	if (!value || !text_is_valid(key, strlen(key)) || !can_be_stored(value, 1))
		return;
	json_text(json_set(b->wire, key, json_object_get(value)), &size);
	r->size += size;
}

void reply_take_usage(struct reply *r, json_object *usage, const char *input, const char *output)
{
	char name[64];
	if (!json_at(usage, input) && !json_at(usage, output))
		return;
	snprintf(name, sizeof(name), "%s_details", input);
	r->usage.cache_read = reply_tokens(json_at(usage, name), "cached_tokens", 0);
	r->usage.cache_write = reply_tokens(json_at(usage, name), "cache_write_tokens", 0);
	snprintf(name, sizeof(name), "%s_details", output);
	r->usage.reasoning = reply_tokens(json_at(usage, name), "reasoning_tokens", 0);
	r->usage.output = reply_tokens(usage, output, 0);
	int64_t fresh = reply_tokens(usage, input, 0) - r->usage.cache_read - r->usage.cache_write;
	r->usage.input = MAX(fresh, 0);
	double cost = json_object_get_double(json_at(usage, "cost"));
	r->cost = isfinite(cost) && cost > 0 ? cost : 0;
}

int64_t reply_tokens(json_object *usage, const char *key, int64_t fallback)
{
	int64_t count = json_int(usage, key, 0);
	return count > 0 && count <= INT32_MAX ? count : fallback;
}

void reply_fail(struct reply *r, json_object *error)
{
	r->error = json_object_get(error) ?: json_strings("message", "the reply failed");
}

bool reply_is_too_large(const struct reply *r)
{
	return r->size > REPLY_SIZE_MAX || r->count > REPLY_BLOCKS_MAX;
}

/* NULL, with *problem set, if the call must not run. */
static json_object *call_input(const struct block *call, bool cut_off, struct err *problem)
{
	AUTO(json) json_object *input = NULL;
	AUTO(json) json_object *valid = json_new_text(call->text.data, call->text.size);
	const char *text = json_object_get_string(valid);
	size_t size = json_object_get_string_len(valid);
	if (cut_off)
		err_set(problem, ERR_INVALID, 0,
			"the call was cut off at the output token limit; send it in smaller steps");
	else if (!call->name)
		err_set(problem, ERR_INVALID, 0, "the call names no tool");
	else if (strspn(text, " \t\r\n") < size && !json_parse(text, size, &input, problem))
		err_add_context(problem, "the call's arguments");
	else if (input && !json_object_is_type(input, json_type_object))
		err_set(problem, ERR_INVALID, 0, "the call's arguments are not a JSON object");
	else if (!can_be_stored(input, 1))
		err_set(problem, ERR_INVALID, 0,
			"the call's arguments hold a number that is not finite, or nest deeper than %d levels",
			KEPT_DEPTH_MAX);
	else
		return TAKE(input, NULL) ?: json_object_new_object();
	return NULL;
}

static json_object *call_part(const struct block *call, bool cut_off)
{
	struct err problem = { 0 };
	struct id id = id_new("call");
	json_object *part =
		json_strings("type", "call", "id", id.text, "name", call->name ?: "unnamed");
	json_object *input = call_input(call, cut_off, &problem);
	json_set(part, "input", input ?: json_object_new_object());
	if (!input)
		json_set_str(part, "problem", problem.msg);
	return part;
}

static json_object *text_part(const struct block *b)
{
	json_object *part = json_strings("type", b->kind == BLOCK_TEXT ? "text" : "reasoning");
	json_set(part, "text", json_new_text(b->text.data, b->text.size));
	return part;
}

static void set_usage(json_object *message, const struct reply *r, json_object *prices)
{
	const struct {
		const char *name;
		int64_t tokens;
	} counts[] = {
		{ "input", r->usage.input },
		{ "output", r->usage.output },
		{ "cacheRead", r->usage.cache_read },
		{ "cacheWrite", r->usage.cache_write },
	};
	json_object *usage = json_set(message, "usage", json_object_new_object());
	double cost = 0;
	for (size_t i = 0; i < COUNT(counts); i++) {
		json_object *price = json_at(prices, counts[i].name);
		if (str_after(counts[i].name, "cache"))
			price = price ?: json_at(prices, "input");
		json_set_int(usage, counts[i].name, counts[i].tokens);
		cost += json_object_get_double(price) * (double)counts[i].tokens;
	}
	json_set_int(usage, "reasoning", r->usage.reasoning);
	json_set(message, "cost", json_object_new_double(prices ? cost / 1e6 : r->cost));
}

/* NULL for a block that holds nothing. */
static json_object *part_of(struct reply *r, const struct block *b)
{
	if (b->signature.size)
		json_set_str(b->wire, "signature", b->signature.data);
	bool has_wire = json_object_object_length(b->wire) > 0;
	json_object *part = NULL;
	if (b->kind == BLOCK_CALL && (b->name || b->text.size || json_at(b->wire, "id"))) {
		/* A call that was cut off does not run even if it parses, since some servers close
		 * its JSON. */
		bool at_limit = r->finish == FINISH_LENGTH && b == reply_find(r, BLOCK_CALL, -1);
		part = call_part(b, b->cut_off || at_limit);
	} else if (b->text.size || (has_wire && b->kind == BLOCK_REASONING)) {
		part = text_part(b);
	}
	if (part && has_wire)
		json_set(part, "wire", json_object_get(b->wire));
	return part;
}

static void add_opaque(json_object *wire, const struct block *b)
{
	json_object *list =
		json_at(wire, "opaque") ?: json_set(wire, "opaque", json_object_new_array());
	if (b->name)
		json_set(b->wire, b->name, json_new_text(b->text.data, b->text.size));
	json_push(list, json_object_get(b->wire));
}

json_object *reply_message(struct reply *r, const struct model *m)
{
	json_object *message = json_strings("role", "assistant", "model", m->name);
	json_object *parts = json_set(message, "parts", json_object_new_array());
	json_object *wire = json_set(message, "wire", json_strings("surface", m->surface->name));
	for (size_t i = 0; i < r->count; i++) {
		json_object *part;
		if (r->blocks[i].kind == BLOCK_OPAQUE)
			add_opaque(wire, &r->blocks[i]);
		else if ((part = part_of(r, &r->blocks[i])))
			json_push(parts, part);
	}
	const char *finish = parts_count(message, "call") ? "calls" : "stop";
	json_set_str(message, "finish", r->finish == FINISH_LENGTH ? "length" : finish);
	json_set_int(message, "time", now_ms());
	set_usage(message, r, m->cost);
	return message;
}

void drop_reply(struct reply *r)
{
	for (size_t i = 0; i < r->count; i++) {
		drop_buf(&r->blocks[i].text);
		drop_buf(&r->blocks[i].signature);
		drop_json(&r->blocks[i].wire);
		free(r->blocks[i].name);
	}
	free(r->blocks);
	drop_json(&r->error);
	*r = (struct reply){ 0 };
}
