/* The OpenAI Responses wire format. The provider stores nothing: each request holds it all. */
#include "daemon/provider/surface.h"

static bool seals(const struct encoder *c)
{
	return c->model->seal_reasoning && !(c->quirks & QUIRK_NO_SEALING);
}

static void begin(struct encoder *c, const char *system, json_object *tools)
{
	const struct model *m = c->model;
	json_object *request = json_strings("model", m->id, "instructions", system);
	json_set_bool(request, "store", false);
	if (seals(c))
		json_push(json_set(request, "include", json_object_new_array()),
			  json_object_new_string("reasoning.encrypted_content"));
	const char *summary = c->quirks & QUIRK_NO_SUMMARY ? NULL : "auto";
	if (m->reasoning_effort)
		json_set(request, "reasoning",
			 json_strings("effort", m->reasoning_effort, "summary", summary));
	if (m->max_tokens)
		json_set_int(request, "max_output_tokens", m->max_tokens);
	if (m->openai_transport)
		encoder_set_cache_key(c, request, system);
	if (json_count(tools))
		json_set(request, "tools", json_object_new_array());
	JSON_EACH (tool, tools) {
		json_object *entry =
			json_push(json_at(request, "tools"), tool_as(tool, "parameters"));
		json_set_str(entry, "type", "function");
		/* Strict is the default here, and makes every optional argument required. */
		json_set_bool(entry, "strict", false);
	}
	encoder_open(c, request, "input");
}

static json_object *image_block(json_object *image)
{
	json_object *block = json_strings("type", "input_image", "detail", "auto");
	json_set(block, "image_url", part_as_url(image));
	return block;
}

/* With `joined`, the first text block holds the text of them all. */
static json_object *input_blocks(json_object *message, bool joined)
{
	json_object *content = json_object_new_array();
	size_t texts = 0;
	JSON_EACH (part, json_at(message, "parts")) {
		if (part_is(part, "image"))
			json_push(content, image_block(part));
		else if (!joined)
			json_push(content, part_as_text(part, "input_text"));
		else if (texts++ == 0)
			json_set(json_push(content, json_strings("type", "input_text")), "text",
				 parts_join(message, "text", "\n\n"));
	}
	return content;
}

static size_t text_runs(json_object *message)
{
	size_t runs = 0;
	bool in_text = false;
	JSON_EACH (part, json_at(message, "parts"))
		runs += !TAKE(in_text, part_is(part, "text")) && in_text;
	return runs;
}

static bool add_user(struct encoder *c, json_object *message, struct err *e)
{
	if (c->model->single_text_block && text_runs(message) > 1)
		return fail(e, ERR_UNSUPPORTED, 0,
			    "unsupported_content_block_projection: text on both sides of an image "
			    "cannot be one block; remove responsesTextBlocks: \"single\"");
	json_object *item = json_strings("type", "message", "role", "user");
	json_set(item, "content", input_blocks(message, c->model->single_text_block));
	encoder_item(c, "user", item);
	return true;
}

static void add_result(struct encoder *c, json_object *message)
{
	json_object *item = json_strings("type", "function_call_output");
	json_set(item, "call_id", encoder_result_id(c, message));
	json_set(item, "output",
		 parts_count(message, "image") ? input_blocks(message, false)
					       : parts_join(message, "text", ""));
	encoder_item(c, "tool", item);
}

static json_object *output_item(struct encoder *c, json_object *message, json_object *part)
{
	if (part_is(part, "call")) {
		json_object *item = part_named(part);
		json_set_str(item, "type", "function_call");
		json_set(item, "call_id", encoder_call_id(c, message, part));
		json_set(item, "arguments", part_arguments(part));
		return item;
	}
	const char *phase =
		encoder_owns(c, message) ? json_str(json_at(part, "wire"), "phase") : NULL;
	json_object *item = json_strings("type", "message", "role", "assistant", "phase", phase);
	json_object *block = json_push(json_set(item, "content", json_object_new_array()),
				       part_as_text(part, "output_text"));
	json_set(block, "annotations", json_object_new_array());
	return item;
}

/* The provider refuses reasoning without the item that it led to, and an item's id without its
 * reasoning. So reasoning at the very end is left out, and ids go only after reasoning. */
static void add_assistant(struct encoder *c, json_object *message)
{
	size_t outputs = parts_count(message, "text") + parts_count(message, "call");
	bool replay = seals(c) && encoder_replays(c, message), reasoned = false;
	JSON_EACH (part, json_at(message, "parts")) {
		json_object *wire = json_at(part, "wire");
		if (!part_is(part, "reasoning")) {
			json_object *item = output_item(c, message, part);
			if (reasoned && json_str(wire, "itemID")) {
				json_set_str(item, "id", json_str(wire, "itemID"));
				json_set_str(item, "status", "completed");
			}
			encoder_item(c, "assistant", item);
			outputs--;
		} else if ((reasoned = replay && outputs && json_at(wire, "item"))) {
			encoder_item(c, "assistant", json_object_get(json_at(wire, "item")));
		}
	}
}

static const char *end(struct encoder *c UNUSED)
{
	return "]}";
}

static void break_paragraph(struct reply *r, struct block *b)
{
	if (!b->text.size)
		return;
	buf_add_str(&b->text, "\n\n");
	r->size += 2;
}

/* The texts of a finished item, for a server that streamed none of them. */
static void take_texts(struct reply *r, struct block *b, json_object *list)
{
	if (b->text.size)
		return;
	JSON_EACH (entry, list) {
		if (b->kind == BLOCK_REASONING)
			break_paragraph(r, b);
		reply_append(r, &b->text, json_at(entry, "text") ?: json_at(entry, "refusal"));
	}
}

static void take_call(struct reply *r, struct block *call, json_object *item, bool done)
{
	json_object *arguments = json_at(item, "arguments");
	reply_name_call(r, call, json_str(item, "name"), json_str(item, "call_id"));
	if (!done)
		return;
	if (json_object_get_string_len(arguments)) {
		r->size -= call->text.size;
		buf_cut(&call->text, 0);
	}
	reply_add_arguments(r, call, arguments);
	call->cut_off = str_eq(json_str(item, "status"), "incomplete");
}

static struct block *block_for(struct reply *r, enum block_kind kind, json_object *item,
			       int64_t index)
{
	const char *id = json_str(item, "id"), *call_id = json_str(item, "call_id");
	for (size_t i = r->count; i-- > 0;) {
		struct block *b = &r->blocks[i];
		if (b->kind == kind &&
		    (call_id && *call_id ? str_eq(json_str(b->wire, "id"), call_id)
					 : id && str_eq(json_str(b->wire, "itemID"), id)))
			return b;
	}
	struct block *b = reply_find(r, kind, index);
	bool other_call = b && call_id && *call_id && json_at(b->wire, "id");
	return b && !other_call ? b : reply_open(r, kind, index);
}

static void take_item(struct reply *r, json_object *item, int64_t index, bool done)
{
	struct block *b;
	if (part_is(item, "function_call")) {
		b = block_for(r, BLOCK_CALL, item, index);
		take_call(r, b, item, done);
	} else if (part_is(item, "message")) {
		b = block_for(r, BLOCK_TEXT, item, index);
		take_texts(r, b, done ? json_at(item, "content") : NULL);
		reply_keep(r, b, "phase", json_at(item, "phase"));
	} else if (part_is(item, "reasoning")) {
		b = block_for(r, BLOCK_REASONING, item, index);
		take_texts(r, b, done ? json_at(item, "summary") : NULL);
		take_texts(r, b, done ? json_at(item, "content") : NULL);
		if (done && json_str(item, "encrypted_content") && !json_at(b->wire, "item"))
			reply_keep(r, b, "item", item);
	} else {
		return;
	}
	reply_keep(r, b, "itemID", json_at(item, "id"));
}

static void take_end(struct reply *r, json_object *response, bool complete)
{
	const char *reason = json_str(json_at(response, "incomplete_details"), "reason");
	const char *status = json_str(response, "status");

	if (str_eq(status, "failed")) {
		reply_fail(r, json_at(response, "error"));
		return;
	}
	JSON_EACH (item, json_at(response, "output"))
		if (!reply_is_too_large(r))
			take_item(r, item, (int64_t)item_index, true);
	reply_take_usage(r, json_at(response, "usage"), "input_tokens", "output_tokens");
	if (complete && !str_eq(status, "incomplete"))
		r->finish = FINISH_STOP;
	else
		r->finish = str_eq(reason, "content_filter") ? FINISH_FILTERED : FINISH_LENGTH;
	r->ended = true;
}

static void decode(struct reply *r, const char *type, json_object *event)
{
	static const struct {
		const char *type;
		enum block_kind kind;
	} deltas[] = {
		{ "output_text.delta", BLOCK_TEXT },
		{ "refusal.delta", BLOCK_TEXT },
		{ "function_call_arguments.delta", BLOCK_CALL },
		{ "reasoning_summary_text.delta", BLOCK_REASONING },
		{ "reasoning_text.delta", BLOCK_REASONING },
	};
	int64_t index = json_int(event, "output_index", -1);
	type = str_after(type, "response.") ?: "";
	for (size_t i = 0; i < COUNT(deltas); i++) {
		if (str_eq(type, deltas[i].type)) {
			reply_append(r, &reply_block(r, deltas[i].kind, index)->text,
				     json_at(event, "delta"));
			return;
		}
	}
	if (str_eq(type, "output_item.added") || str_eq(type, "output_item.done"))
		take_item(r, json_at(event, "item"), index, str_ends(type, ".done"));
	else if (str_eq(type, "reasoning_summary_part.added"))
		break_paragraph(r, reply_block(r, BLOCK_REASONING, index));
	else if (str_eq(type, "completed") || str_eq(type, "incomplete"))
		take_end(r, json_at(event, "response"), str_eq(type, "completed"));
	else if (str_eq(type, "failed"))
		reply_fail(r, json_at(json_at(event, "response"), "error"));
}

const struct surface responses_surface = {
	.name = "responses",
	.path = "responses",
	.key_header = "Authorization",
	.key_prefix = "Bearer ",
	.begin = begin,
	.add_user = add_user,
	.add_assistant = add_assistant,
	.add_result = add_result,
	.end = end,
	.decode = decode,
};
