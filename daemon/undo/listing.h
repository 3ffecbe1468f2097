/* Listing a workspace's checkpoints. */
#pragma once

#include "daemon/authority/authority.h"
#include "daemon/store/page.h"
#include "daemon/undo/review.h"

/* A page, {data, next}, of the API's Checkpoint, newest first. A NULL session stands for all. */
void listing_start(const char *session, struct authority *a, const struct page *page,
		   review_cb *done, void *data);
/* Sets a member to a checkpoint's id, as the API spells it. */
void listing_set_id(json_object *object, const char *key, int64_t id);
