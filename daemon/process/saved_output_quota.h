/* The room that the saved output of all sessions shares. The oldest gives way when newer output
 * needs its place, and at no other time. For the loop only. */
#pragma once

#include "common/strv.h"

/* In a session's directory, and what is added to a file's name for the note beside it. */
#define SAVED_DIRECTORY "output"
#define SAVED_NOTE ".kept"

struct saved_file;

/* Counts what earlier daemons saved, off the loop. */
void saved_quota_survey(void);
/* Stops counting the files of these sessions, which the caller removes. */
void saved_quota_forget(const struct strv *sessions);

/* Counts a new file, which is not dropped before saved_quota_leave. The pointer lasts until then.
 */
struct saved_file *saved_quota_enter(const char *path);
const char *saved_quota_path(const struct saved_file *f);
/* Makes room for the file to reach a size. Returns that size, or the smaller one that it may have,
 * which is never below an earlier answer. */
int64_t saved_quota_claim(struct saved_file *f, int64_t size);
void saved_quota_leave(struct saved_file *f);
