/* The state of the interactive client, which the files of this directory share. */
#pragma once

#include "client/api.h"
#include "client/args.h"
#include "client/terminal/editor.h"
#include "client/terminal/keys.h"
#include "client/terminal/menu.h"
#include "client/terminal/transcript.h"

#include <sys/queue.h>
#include <uv.h>

struct app {
	const struct args *args;
	const char *url;	 /* NULL for the local daemon */
	struct api api, passive; /* the second never starts a daemon */
	json_object *invocation;
	LIST_HEAD(, open_call) calls;
	unsigned awaited; /* calls that the next line must wait for */

	/* What our next turn would run with, as the preflight route tells it. */
	json_object *preflight;
	char *model;	  /* as chosen for a session that does not exist yet */
	char *work_agent; /* where /work returns to */

	json_object *session; /* NULL until the first line needs one */
	json_object *turn;    /* how the running turn started; NULL if none runs */
	json_object *asks;    /* pending requests and questions, oldest first */
	json_object *outbox;  /* our prompts that the model has not been given yet */
	struct {
		struct api_request *stream;
		uv_timer_t retry, watchdog;
		char *cursor;	   /* of the last event seen */
		int64_t snapshot;  /* events up to this one are history */
		unsigned failures; /* since it last worked */
		bool joining, refreshing, stale;
	} link;

	struct keys keys;
	struct editor *editor;
	struct menu menu;
	struct transcript transcript;
	json_object *lines;	 /* entered, and not yet acted on: {text, delivery} */
	struct strv suggestions; /* styled text, shown until the next key */
	char *printed_status;	 /* on a dumb terminal */
	uint64_t typed_ms, cancelled_ms, busy_since_ms;
	bool leaving;
};

/* One request to the daemon. */
struct app_call {
	const char *route;	/* one that does not start with /api is the session's */
	json_object *take_body; /* NULL makes it a GET */
	bool aside;		/* later lines do not wait for it */
	bool passive;
	/* One of these fires, after app_call has returned. reply is the whole of it. By
	 * default a failure is printed. */
	void (*on_reply)(struct app *app, json_object *reply, json_object *body);
	void (*on_failure)(struct app *app, const struct err *e, json_object *body);
};

void app_call(struct app *app, struct app_call c);
/* Abandons the open calls, or only the passive ones, with no callback. */
void app_cancel_calls(struct app *app, bool only_passive);
/* Adds the invocation, and how asks are to be answered, to take_body, and returns it. */
json_object *app_body(const struct app *app, json_object *take_body);
/* The preflight request for these choices, either of which may be NULL to keep it. */
struct app_call app_preflight(const struct app *app, const char *agent, const char *model);
void app_adopt_preflight(struct app *app, json_object *preflight);

void app_enter(struct app *app, const char *text, const char *delivery);
/* Gives the text of a line that failed back to the user. */
void app_restore(struct app *app, const char *text);
/* In the place of any other menu but an ask's. */
void app_show_menu(struct app *app, struct menu *take_m);
const char *app_session_id(const struct app *app);
bool app_is_busy(const struct app *app);
struct typing app_typing(const struct app *app);
void drop_app(struct app *app);
