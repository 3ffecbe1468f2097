/* Names for the files that stand beside a user's file while it is changed. */
#pragma once

/* A new name in a directory. Should the daemon die before drop_draft, the next one removes whatever
 * has that name. Both block briefly, and are safe off the loop. */
char *draft_name(int directory);
/* The same for a directory that is about to be made, which the next daemon removes if it is empty.
 * The result serves only for drop_draft. */
char *draft_directory(int parent, const char *name);
/* Frees the name. The file is the caller's to rename or remove first. */
void drop_draft(char **name);
/* Removes the file, if there is one, and frees the name. Both keep errno. */
void draft_discard(int directory, char **name);

/* Removes the drafts of an earlier daemon. Blocks. */
void drafts_recover(void);
