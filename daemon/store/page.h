/* A request for one page of a list. The answer is the text {"data": [...], "next": cursor|null}. */
#pragma once

#include "common/scope.h"

enum {
	PAGE_DEFAULT_ROWS = 100,
	PAGE_MAX_ROWS = 1000,
	PAGE_BYTES = 2 << 20, /* a page ends with the row that passes this */
};

struct page {
	int64_t cursor; /* the `next` of the page before; 0 at the start */
	int64_t rows;
	bool newest_first;
};

/* The exclusive bound of a page's first row. */
static inline int64_t page_bound(const struct page *p)
{
	return p->cursor || !p->newest_first ? p->cursor : INT64_MAX;
}
