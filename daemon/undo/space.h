/* The space that the ledgers of all workspaces take, and may take. Everything here blocks. */
#pragma once

#include "common/strv.h"

/* The directory that holds them. The caller frees the result. */
char *space_directory(void);
/* The name of a workspace's ledger, by its canonical directory. The caller frees the result. */
char *space_ledger_name(const char *workspace);
/* Appends the name of each ledger. */
void space_ledger_names(struct strv *out);

/* In bytes. */
struct space {
	int64_t used, cap;
	int64_t spare; /* what the disk has free beyond the part that is left to others; may be < 0
			*/
};

struct space space_measure(void);
