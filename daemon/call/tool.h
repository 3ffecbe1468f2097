/* What a tool is, and what it sees of a call. */
#pragma once

#include "daemon/authority/authority.h"
#include "daemon/call/details.h"
#include "daemon/call/pending_request.h"
#include "daemon/files/pinned.h"
#include "daemon/process/captured_command.h"
#include "daemon/process/git_inquiry.h"
#include "daemon/undo/checkpoint.h"

enum param_type { PARAM_STRING, PARAM_INTEGER, PARAM_BOOLEAN, PARAM_JSON };

/* Yields both the schema that a model sees and the check of its arguments. */
struct param {
	const char *name;
	enum param_type type;
	bool required;
	const char *description;
	const char *const *choices; /* for a string: NULL-terminated */
	bool binary;		    /* a string that may hold NUL */
	const char *schema;	    /* for PARAM_JSON, which the tool checks itself */
	const char *alias;	    /* what models that learnt another agent's tools call it */
};

struct call;

struct tool {
	const char *name;
	const char *permission; /* the key of its rules */
	const char *description;
	const struct param *params; /* ends with a zeroed row */
	bool reads_only;	    /* changes nothing, so it may run beside other such calls */
	bool delegates;		    /* starts subagents, so it may run beside other such calls */
	bool leaves_files;	    /* neither of those, and yet changes no file that undo covers */
	bool feeds_program; /* its input reaches a program, which would take a mask for a value */
	bool unmasked;	    /* its bytes go to the user's own program unchanged, and to no model */

	/* Optional: whether it can be of use, so that a model is offered it. */
	bool (*available)(const struct authority *a);
	bool needs_skills; /* it is offered only where there are some, which only the disk can tell
			    */
	/* Checks the arguments' meaning, pins what the call will act on, names it in c->title and
	 * judges it into c->verdict. Changes nothing, and runs again after every wait, with a new
	 * authority and once `release` has freed the last state. ERR_DENIED refuses the call; any
	 * other failure fails it. */
	bool (*plan)(struct call *c, struct err *e);
	/* Optional: what an ask shows beside the title, such as {diff}. */
	json_object *(*preview)(struct call *c);
	/* Optional: whether the admitted call must wait for what it will use, such as a server. It
	 * then calls call_resume or call_fail later, unless `release` comes first. */
	bool (*waits)(struct call *c);
	/* After admission, one of these three. `run` ends with call_complete or call_fail, at once
	 * or later. The others end the call by their result, as with call_now and call_work. */
	void (*run)(struct call *c);
	bool (*run_now)(struct call *c, struct err *e);
	bool (*run_off_loop)(struct call *c, struct err *e);
	/* Optional: asks a running call to end soon. It must still complete or fail. */
	void (*cancel)(struct call *c);
	/* Optional: frees c->state, however the call ended. Skipped while that is NULL. */
	void (*release)(void *state);
};

struct call {
	struct id id, session;
	const struct asker *asker;
	void *attachment; /* from whoever began the call, for a tool that they chose */
	const struct tool *tool;
	json_object *input; /* checked against tool->params */
	struct authority *authority;
	char *title; /* one line for people: the command or the path */
	struct verdict verdict;
	struct effect effect; /* a plan that knows which files it will write adds their paths */
	void *state;	      /* the tool's own */
	struct call_pin *pins;
	size_t pin_count;
	struct git_facts *git_facts; /* what a plan has asked of Git; NULL if nothing */
	struct secrets *secrets;     /* as they were just before the call was judged */
	struct strv secret_files;    /* those that its plans have named */
	bool waited;		     /* tool->waits has been true */
	_Atomic bool cancelled;	     /* for work off the loop to look at */

	/* The result. */
	enum call_status status;
	struct buf output;   /* for the model; made valid UTF-8 on the way out */
	bool output_cleared; /* the tool has masked all of that which needs it */
	struct call_details details;
	json_object *images;	    /* NULL, or an array of image parts */
	const struct err *unstored; /* why the result could not be stored, if so */
};

/* Ends a wait before the run. The call starts over once the loop runs again. */
void call_resume(struct call *c);
/* Each ends the tool's part of the call. Its state is released here and now, so that none of its
 * callbacks can follow, and it must not touch the call afterwards. The owner hears of it later. */
void call_complete(struct call *c);
/* ERR_DENIED makes it denied. The message is appended to the output. */
void call_fail(struct call *c, const struct err *e);
/* For a tool whose work was cancelled. */
void call_fail_interrupted(struct call *c);
/* Runs `work` here and now, and ends the call by its result. */
void call_now(struct call *c, bool (*work)(struct call *, struct err *));
/* Runs `work` off the loop, and then `after` on it, or call_complete if that is NULL. If work
 * fails, so does the call. `work` may use its own call, but nothing shared that can change. */
void call_work(struct call *c, bool (*work)(struct call *, struct err *),
	       void (*after)(struct call *));
/* As command_start, for an admitted call. The command may outlive the call. */
struct command *call_start_command(struct call *c, const struct launch *l, command_end_fn *on_end,
				   void *data, struct err *e);

/* For a plan: pins a path, and judges it into c->verdict as pinned_new does. The call owns *out
 * until it ends, so that every plan of one call gets the same handle for the same spelling. */
bool call_pin(struct call *c, const char *spelled, enum pin_use use, struct pinned **out,
	      struct err *e);
/* For the call path, once the tool has released its state. */
void call_unpin(struct call *c);
/* A plan for a tool whose resource is a plain name, which is also its title. */
bool call_judge(struct call *c, const char *resource, bool side_effect);
