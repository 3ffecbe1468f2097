/* Finishing or taking back the changes to files that a killed daemon left half made. */
#pragma once

/* Blocks, and comes before drafts_recover. A file that has changed since is left as it is. Logs
 * what it did, and gives the same sentences to `tell` where it knows the session. */
void steps_recover(void (*tell)(const char *session, const char *text));
