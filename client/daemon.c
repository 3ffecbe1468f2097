/* `zuno daemon`: looking at the daemon and stopping it. Neither starts one. */
#include "client/api.h"
#include "client/invocation.h"
#include "client/say.h"
#include "common/launch.h"

#include <inttypes.h>

static void describe(struct buf *out, json_object *daemon)
{
	add_visible(out, "running: pid %" PRId64 ", version %s, %s, %s, since ",
		    json_int(daemon, "pid", 0), json_str(daemon, "version") ?: "unknown",
		    json_str(daemon, "mode") ?: "", json_flag(daemon, "busy") ? "busy" : "idle");
	add_time(out, json_int(daemon, "started", 0));
	buf_add_char(out, '\n');
	add_line(out, "socket:  %s", json_str(daemon, "socket") ?: "");
	JSON_EACH (url, json_at(daemon, "urls"))
		add_line(out, "url:     %s", json_object_get_string(url) ?: "");
}

bool verb_daemon_status(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(api) struct api api = api_running();
	AUTO(json) json_object *daemon = NULL;
	bool running = api_call(&api, "GET", "/api/daemon", NULL, &daemon, e);
	if (!running && e->kind != ERR_NOT_FOUND)
		return false;
	if (args_want_json(a)) {
		daemon = daemon ?: json_object_new_object();
		json_set_bool(daemon, "running", running);
		return print_json(daemon, e);
	}
	AUTO(buf) struct buf out = { 0 };
	if (running)
		describe(&out, daemon);
	else
		buf_add_str(&out, "stopped: the daemon starts when a command needs it\n");
	return print_buf(&out, e);
}

bool verb_daemon_stop(UNUSED const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(api) struct api api = api_running();
	if (!api_call(&api, "POST", "/api/daemon/stop", NULL, NULL, e) && e->kind != ERR_NOT_FOUND)
		return false;
	drop_api(&api);
	AUTO(dirs) struct dirs dirs = invocation_dirs();
	return launch_wait_gone(&dirs, e);
}
