/* JSON-RPC 2.0 on the default loop, in both roles at once.
 *
 * Values given to callbacks are borrowed: keep one with json_object_get. Any callback may call
 * anything here, jsonrpc_close included. Only jsonrpc_receive, _fail and _end call back at once. */
#pragma once

#include "common/framed.h"
#include "common/json.h"

enum {
	JSONRPC_PARSE_ERROR = -32700,
	JSONRPC_INTERNAL_ERROR = -32603,
	JSONRPC_INVALID_PARAMS = -32602,
	JSONRPC_NO_METHOD = -32601,
	JSONRPC_INVALID_REQUEST = -32600,
};

struct jsonrpc_error {
	enum {
		JSONRPC_REFUSED, /* the peer's own answer, with its code and data */
		JSONRPC_TIMED_OUT,
		JSONRPC_LOST, /* the transport failed */
	} kind;
	const char *message;
	int code;
	json_object *data;
};

struct jsonrpc;

/* All are optional. */
struct jsonrpc_ops {
	/* Answer, now or later, with jsonrpc_reply or jsonrpc_refuse. */
	void (*on_request)(void *data, json_object *id, const char *method, json_object *params);
	void (*on_notification)(void *data, const char *method, json_object *params);
	/* A call of ours timed out or is being cancelled: tell the peer, in its protocol's way. */
	void (*on_abandoned)(void *data, int64_t id);
	/* At most once, after every open call has failed. problem is NULL if the input simply
	 * ended, and replies can then still be sent. The owner must still close. */
	void (*on_end)(void *data, const char *problem);
	/* Skip what is not JSON-RPC, such as a server's stray log lines, rather than refuse it. */
	bool lenient;
};

/* Over descriptors, as byte_stream_attach takes them. */
struct jsonrpc *jsonrpc_open(enum framing framing, int take_in, int take_out,
			     const struct jsonrpc_ops *ops, void *data);
/* No callback follows, not even for open calls. Queued output is still written. Accepts NULL. */
void jsonrpc_close(struct jsonrpc *r);

/* Fires once, unless cancelled. error is NULL on success, and result may be NULL for `null`. */
typedef void jsonrpc_done(void *data, json_object *result, const struct jsonrpc_error *error);

/* Returns the call's id, which is above 0. take_params and done may be NULL, and timeout_ms 0. */
int64_t jsonrpc_call(struct jsonrpc *r, const char *method, json_object *take_params,
		     uint64_t timeout_ms, jsonrpc_done *done, void *data);
/* Forgets a call, and fires on_abandoned. Both of these ignore an id that is no longer open. */
void jsonrpc_cancel(struct jsonrpc *r, int64_t id);
/* Starts a call's time-out afresh. */
void jsonrpc_extend(struct jsonrpc *r, int64_t id);
bool jsonrpc_awaits(struct jsonrpc *r, int64_t id);
/* True from when the transport ends, and so also while the open calls are being failed. */
bool jsonrpc_ended(const struct jsonrpc *r);

void jsonrpc_notify(struct jsonrpc *r, const char *method, json_object *take_params);
void jsonrpc_reply(struct jsonrpc *r, json_object *id, json_object *take_result);
PRINTF(4) void jsonrpc_refuse(struct jsonrpc *r, json_object *id, int code, const char *fmt, ...);

/* The rest is for another transport, which moves whole messages. Neither function calls back. */
struct jsonrpc_transport {
	void (*send)(void *link, json_object *message);
	void (*close)(void *link);
};

struct jsonrpc *jsonrpc_new(const struct jsonrpc_transport *transport, void *link,
			    const struct jsonrpc_ops *ops, void *data);
/* One message. Those of a batch are taken, and answered, one by one. */
void jsonrpc_receive(struct jsonrpc *r, const char *text, size_t size);
/* Fails one call as JSONRPC_LOST, if it is open. */
void jsonrpc_fail(struct jsonrpc *r, int64_t id, const char *problem);
/* Fails every call, later ones too, and fires on_end. */
void jsonrpc_end(struct jsonrpc *r, const char *problem);
