/* A session's events as rows: printed once they are final, and live until then. */
#pragma once

#include "client/event.h"
#include "client/terminal/prose.h"

/* Zeroed is empty. */
struct transcript {
	struct prose prose;
	struct buf thought;   /* the end of the model's reasoning */
	json_object *calls;   /* those that run, by id, with the end of their `output` */
	char *expected;	      /* the call whose output the next tool message should add */
	char *own_command;    /* the user's running `!command`, which its reply will report */
	struct strv reported; /* the ids of such calls and of undos: their events may come later */
	struct strv warnings; /* those that were shown */
	bool listing;	      /* the last rows were a call's, so another needs no gap */
};

void transcript_event(struct transcript *t, const struct session_event *ev);
/* The reply to own_command, or NULL if there is none. */
void transcript_own_result(struct transcript *t, json_object *result);
/* What an undo did. It is shown once, whether its reply or its event comes first. */
void transcript_undo(struct transcript *t, json_object *result);
/* Appends at most `count` live rows. */
void transcript_preview(const struct transcript *t, size_t count, struct buf *rows);
/* For another session: forgets all but the warnings. */
void transcript_restart(struct transcript *t);
void drop_transcript(struct transcript *t);

/* Each prints text from anywhere. A warning is printed only once. */
void transcript_warn(struct transcript *t, const char *text);
void transcript_error(struct transcript *t, const char *text);
PRINTF(2) void transcript_note(struct transcript *t, const char *fmt, ...);
/* Prints rows as a paragraph of their own. */
void transcript_print(struct transcript *t, const struct buf *rows);
