/* Bounding work. A budget is what is left of it, in units of about what it takes to handle one
 * byte of text, and stays at 0 once it is spent. */
#pragma once

#include "common/scope.h"

/* False if nothing is left afterwards. */
static inline bool budget_spend(size_t *budget, size_t cost)
{
	*budget -= cost < *budget ? cost : *budget;
	return *budget;
}
