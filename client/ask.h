/* Reading a permission request, and laying it out as plain text. The words are the daemon's. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

/* All of it is borrowed, and none of it has been made visible. */
struct ask_field {
	enum { FIELD_TEXT, FIELD_DETAIL, FIELD_SUBJECT, FIELD_DIFF } kind;
	const char *label; /* empty where it continues the field before it */
	const char *text;
	json_object *pieces; /* of a subject, or NULL: its text in runs, every second one marked */
	json_object *hunks;  /* of a diff */
};

const char *ask_question(json_object *request);
/* Visits the fields in order. A client must show every one. */
void ask_each_field(json_object *request, void (*visit)(void *data, const struct ask_field *f),
		    void *data);
bool ask_offers_always(json_object *request);

/* A visitor that appends a field to a struct buf, safe for a terminal. */
void ask_add_field(void *out, const struct ask_field *f);
/* Appends the question and all the fields in that way. */
void ask_explain(struct buf *out, json_object *request);
/* The same, and the choices to type. */
void ask_describe(struct buf *out, json_object *request);
/* The API's reply for a typed line, or NULL if it is no answer to this request. */
const char *ask_reply_for(json_object *request, const char *line);
