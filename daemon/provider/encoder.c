/* The body of a request, grown one message at a time, and what the surfaces share to write it. */
#include "daemon/provider/encoder.h"

#include "daemon/base/digest.h"
#include "daemon/provider/surface.h"

#include <sys/param.h>

enum { SHORT_ID_SIZE = 9 };

void encoder_begin(struct encoder *c, const char *system, json_object *tools)
{
	c->ids_used = json_object_new_object();
	c->ids_open = json_object_new_object();
	c->model->surface->begin(c, system && *system ? system : NULL, tools);
}

static bool check_part(const char *role, json_object *part, struct err *e)
{
	static const char *const mimes[] = { "image/png", "image/jpeg", "image/gif", "image/webp" };
	bool assistant = str_eq(role, "assistant");
	if (part_is(part, "text") ||
	    (assistant && (part_is(part, "reasoning") || part_is(part, "call"))))
		return true;
	if (assistant || !part_is(part, "image"))
		return fail(e, ERR_UNSUPPORTED, 0,
			    "a %s message cannot carry a part of type \"%s\"", role,
			    json_str(part, "type") ?: "");
	for (size_t i = 0; i < COUNT(mimes); i++)
		if (str_eq(json_str(part, "mime"), mimes[i]))
			return true;
	return fail(e, ERR_UNSUPPORTED, 0, "an image must be PNG, JPEG, GIF or WebP, not \"%s\"",
		    json_str(part, "mime") ?: "");
}

static void leave_out_images(json_object *parts)
{
	static const char note[] = "\n[An image is left out here: the provider refused images.]\n";
	JSON_EACH (part, parts)
		if (part_is(part, "image"))
			json_object_array_put_idx(parts, part_index,
						  json_strings("type", "text", "text", note));
}

bool encoder_add(struct encoder *c, json_object *message, struct err *e)
{
	const struct surface *surface = c->model->surface;
	const char *role = json_str(message, "role") ?: "";
	JSON_EACH (part, json_at(message, "parts"))
		if (!check_part(role, part, e))
			return false;
	if (c->quirks & QUIRK_NO_IMAGES)
		leave_out_images(json_at(message, "parts"));
	if (str_eq(role, "assistant"))
		surface->add_assistant(c, message);
	else if (str_eq(role, "tool"))
		surface->add_result(c, message);
	else if (!str_eq(role, "user"))
		return fail(e, ERR_UNSUPPORTED, 0, "a message cannot have the role \"%s\"", role);
	else if (!surface->add_user(c, message, e))
		return false;
	return spill_settle(&c->spill, e);
}

static const char *cache_mark(const struct encoder *c)
{
	return c->mark_at ? c->model->surface->cache_mark : "";
}

uint64_t encoder_end(struct encoder *c)
{
	c->ending = c->model->surface->end(c);
	return spill_size(&c->spill) + strlen(cache_mark(c)) + strlen(c->ending);
}

bool encoder_read(const struct encoder *c, char *to, size_t size, uint64_t offset, struct err *e)
{
	const struct piece {
		const char *text; /* or else the spill, from `start` */
		uint64_t start, size;
	} pieces[] = {
		{ .size = c->mark_at },
		{ .text = cache_mark(c), .size = strlen(cache_mark(c)) },
		{ .start = c->mark_at, .size = spill_size(&c->spill) - c->mark_at },
		{ .text = c->ending, .size = strlen(c->ending) },
	};
	for (const struct piece *p = pieces; p < pieces + COUNT(pieces); p++) {
		uint64_t skipped = MIN(offset, p->size);
		size_t taken = MIN(size, p->size - skipped);
		if (p->text)
			memcpy(to, p->text + skipped, taken);
		else if (!spill_read(&c->spill, to, taken, p->start + skipped, e))
			return false;
		offset -= skipped;
		to += taken;
		size -= taken;
	}
	return true;
}

void drop_encoder(struct encoder *c)
{
	drop_spill(&c->spill);
	drop_json(&c->ids_used);
	drop_json(&c->ids_open);
	drop_json(&c->held);
	*c = (struct encoder){ .model = c->model,
			       .quirks = c->quirks,
			       .seals_refused = c->seals_refused,
			       .seals_expired = c->seals_expired };
}

void encoder_unclosed(struct encoder *c, json_object *take_object)
{
	size_t size;
	const char *text = json_text(take_object, &size);
	buf_add(&c->spill.tail, text, size - 1);
	json_object_put(take_object);
}

void encoder_open(struct encoder *c, json_object *take_request, const char *list)
{
	JSON_MEMBERS (key, value, c->model->body) {
		if (value)
			json_set(take_request, key, json_object_get(value));
		else
			json_object_object_del(take_request, key);
	}
	json_object_object_del(take_request, list);
	json_set_bool(take_request, "stream", true);
	encoder_unclosed(c, take_request);
	buf_printf(&c->spill.tail, ",\"%s\":[", list);
}

void encoder_item(struct encoder *c, const char *role, json_object *take_item)
{
	if (TAKE(c->role, role))
		buf_add_char(&c->spill.tail, ',');
	encoder_unclosed(c, take_item);
	buf_add_char(&c->spill.tail, '}');
}

bool encoder_owns(const struct encoder *c, json_object *message)
{
	return str_eq(json_str(message, "model"), c->model->name) &&
	       str_eq(json_str(json_at(message, "wire"), "surface"), c->model->surface->name);
}

static bool is_void(const struct encoder *c, int64_t sealed_at)
{
	return sealed_at <= MAX(c->seals_refused, c->seals_expired);
}

bool encoder_replays(struct encoder *c, json_object *message)
{
	if (!encoder_owns(c, message))
		return false;
	int64_t time = json_int(message, "time", 0);
	int64_t refused = json_int(json_at(message, "wire"), "sealsRefused", 0);
	c->seals_refused = MAX(c->seals_refused, refused);
	if (is_void(c, time) || !parts_count(message, "reasoning"))
		return false;
	c->oldest_seal = MIN(c->oldest_seal ?: time, time);
	c->newest_seal = MAX(c->newest_seal, time);
	return true;
}

bool encoder_is_stale(const struct encoder *c)
{
	return c->oldest_seal && is_void(c, c->oldest_seal);
}

/* Nine letters and digits suit every server. They follow from our id, so that a history is put
 * the same way each time. */
static json_object *short_id(const char *ours)
{
	static const char alphabet[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
	struct digest digest = digest_of_str(ours);
	digest.hex[16] = 0;
	uint64_t bits = strtoull(digest.hex, NULL, 16);
	char id[SHORT_ID_SIZE];
	for (size_t i = 0; i < sizeof(id); i++, bits /= sizeof(alphabet) - 1)
		id[i] = alphabet[bits % (sizeof(alphabet) - 1)];
	return json_object_new_string_len(id, sizeof(id));
}

/* A model gets its own id back unless it has used it before: some read meaning into theirs. */
json_object *encoder_call_id(struct encoder *c, json_object *message, json_object *call)
{
	const char *ours = json_str(call, "id") ?: "";
	const char *theirs = json_str(json_at(call, "wire"), "id");
	bool keep = theirs && !(c->quirks & QUIRK_SHORT_IDS) && encoder_owns(c, message) &&
		    !json_object_object_get_ex(c->ids_used, theirs, NULL);
	if (!keep)
		return short_id(ours);
	json_set(c->ids_used, theirs, NULL);
	return json_object_get(json_set(c->ids_open, ours, json_object_new_string(theirs)));
}

json_object *encoder_result_id(struct encoder *c, json_object *result)
{
	const char *ours = json_str(result, "callID") ?: "";
	json_object *theirs = json_object_get(json_at(c->ids_open, ours));
	json_object_object_del(c->ids_open, ours);
	return theirs ?: short_id(ours);
}

void encoder_set_cache_key(const struct encoder *c, json_object *request, const char *system)
{
	if (system && !(c->quirks & QUIRK_NO_EXTRAS))
		json_set_str(request, "prompt_cache_key", digest_of_str(system).hex);
}
