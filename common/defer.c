/* Making a call from the default loop, rather than from inside the present one. */
#include "common/defer.h"

#include "common/mem.h"

#include <uv.h>

struct deferred_call {
	uv_idle_t handle; /* never started: libuv reports its closing at the end of the turn */
	void (*fn)(void *data);
};

static void deferred_on_close(uv_handle_t *handle)
{
	AUTO(mem) struct deferred_call *call = OWNER(handle, struct deferred_call, handle);
	call->fn(handle->data);
}

void defer(void (*fn)(void *data), void *data)
{
	struct deferred_call *call = NEW(struct deferred_call);
	uv_idle_init(uv_default_loop(), &call->handle);
	call->handle.data = data;
	call->fn = fn;
	uv_close((uv_handle_t *)&call->handle, deferred_on_close);
}
