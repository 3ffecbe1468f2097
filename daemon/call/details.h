/* What a call's result tells programs, beside the output that is for the model. */
#pragma once

#include "common/id.h"
#include "daemon/mask/mask.h"
#include "daemon/process/command_end.h"

enum call_status { CALL_COMPLETED, CALL_DENIED, CALL_FAILED, CALL_UNCERTAIN };

/* Zeroed, it tells nothing. It owns all that it points to. */
struct call_details {
	enum err_kind code; /* of a call that ended with call_fail */
	char *error;
	char *warning;

	/* Of a command. */
	bool has_exit;
	int exit;
	struct strv notes;

	struct id task; /* by which `bg` finds a command, or an output that was too long */
	struct id job;	/* a subagent's session */
	char *url;	/* the last that was fetched */

	/* Of a change to files. */
	bool has_diff;
	struct buf diff;
	struct strv files;

	/* Of a page of output that `bg` has read. */
	struct output_page {
		bool present, more, running;
		int64_t cursor;
		bool has_exit;
		int exit;
	} page;

	/* The tool's argument of the same name, checked, which clients show as it is. */
	json_object *questions, *todos;
};

const char *call_status_name(enum call_status status);
/* Moves what `end` holds into d, and returns the status that it gives a call. */
enum call_status details_take_end(struct call_details *d, struct command_end *end);
/* Masks every text. Safe on any thread. */
void details_mask(struct call_details *d, const struct secrets *s);
/* Adds them to an object under their names in the API, and returns that object. */
json_object *details_add_json(const struct call_details *d, json_object *object);
void drop_details(struct call_details *d);
