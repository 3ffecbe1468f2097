/* One command's proxy, as the broker sees it. Its process starts at the first connection. */
#pragma once

#include "common/strv.h"
#include "proto/channel.h"

struct egress;

/* `domains` must last until egress_close. on_note gets a BROKER_NOTE for each refusal. */
struct egress *egress_start(int take_listener, const struct strv *domains,
			    void (*on_note)(void *data, struct frame *f), void *data);
/* Cuts every connection. No callback follows. */
void egress_close(struct egress *g);
