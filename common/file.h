/* Files and trees on the disk: reading, replacing, resolving links and comparing. All may block. */
#pragma once

#include "common/buf.h"
#include "common/err.h"
#include "common/strv.h"

#include <sys/stat.h>

/* Appends everything up to the end of fd to out. More than max bytes is ERR_TOO_LARGE. */
bool file_read_fd(int fd, size_t max, struct buf *out, struct err *e);
/* The same for a regular file by name. A missing one is ERR_NOT_FOUND. */
bool file_read(const char *path, size_t max, struct buf *out, struct err *e);
/* Whether anything has this name, a dangling link too. It is joined as by path_join. Leaves errno.
 */
bool file_exists(const char *directory, const char *name);
/* Writes all of data, waiting if fd is non-blocking. Leaves errno on failure. */
bool file_write_all(int fd, const void *data, size_t size);
/* Waits until a file is on the disk, where its file system can tell. Leaves errno on failure. */
bool file_sync(int fd);
/* The same for the names in a directory, which is found as by openat. Does what it can. */
void file_sync_directory(int parent, const char *name);
/* Gives path this content and mode, atomically and durably. */
bool file_replace(const char *path, const void *data, size_t size, mode_t mode, struct err *e);
/* Makes a directory and its missing parents. */
bool file_make_dirs(const char *path, mode_t mode, struct err *e);
/* Makes a directory that only this user can enter. One that belongs to another is ERR_DENIED. */
bool file_make_private_dir(const char *path, struct err *e);
/* Appends a directory's names but `.` and `..`, and sorts out by bytes. Leaves errno on failure. */
bool file_list(const char *directory, struct strv *out);
/* Removes a tree, read-only directories included, and follows no link. Missing is success. */
bool file_remove_tree(const char *path, struct err *e);
/* A clean absolute path with every link resolved, a dangling one too; the part that does not exist
 * is kept as it is. The caller frees the result. */
char *file_real_path(const char *path);
/* The path that an open file has now, or NULL. The caller frees it. */
char *file_path_of(int fd);
/* Appends each symbolic link that resolving an absolute path follows, by its own real place. */
void file_find_links(const char *path, struct strv *out);
/* Appends what a clean absolute pattern matches, in which `*` stands for any part of one name.
 * Without a `*` that is the path itself, whether or not it exists. */
void file_find_matches(const char *pattern, struct strv *out);

/* Whether both describe one file, changed or not. */
bool file_is_same(const struct stat *a, const struct stat *b);
/* Whether two looks at a path saw one file, unchanged. That proves nothing while the earlier look
 * is recent: so soon after a change that another could get the same time stamp. */
bool file_stamps_equal(const struct stat *a, const struct stat *b);
bool file_stamp_is_recent(const struct stat *st);
/* A look as one number, with the same proviso. Checkpoints store these, so it must not change. */
int64_t file_stamp(const struct stat *st);
