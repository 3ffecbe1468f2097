/* Reading the head of a request to the proxy. Pure. */
#pragma once

#include "broker/base/domains.h"
#include "common/buf.h"

struct proxy_request {
	struct destination to;
	bool tunnel;	    /* CONNECT */
	struct buf forward; /* otherwise the head to send on, which asks for one exchange only */
};

/* `head` ends with its empty line. *out is to be dropped whether or not this succeeds. */
bool proxy_request_parse(const char *head, struct proxy_request *out);
void drop_proxy_request(struct proxy_request *r);
