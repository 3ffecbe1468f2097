/* How long the daemon stays, and how it leaves. */
#include "daemon/life/life.h"

#include "common/id.h"
#include "common/launch.h"
#include "common/log.h"
#include "common/net/transfer.h"
#include "common/notify.h"
#include "common/path.h"
#include "daemon/agent/lifecycle.h"
#include "daemon/authority/authority.h"
#include "daemon/base/host.h"
#include "daemon/http/server.h"
#include "daemon/life/broker_process.h"
#include "daemon/life/datadir_lock.h"
#include "daemon/process/broker_link.h"
#include "daemon/store/store.h"

#include <uv.h>

enum { QUIET_SECONDS = 600, FINISH_MS = 5000, RECORD_MS = 10000, DELIVER_MS = 2000 };

static const int endings[] = { SIGTERM, SIGINT, SIGHUP };

static struct {
	enum life_mode mode;
	enum {
		SERVING,
		FINISHING,  /* running work may end by itself */
		RECORDING,  /* it has been interrupted */
		DELIVERING, /* clients are given their last answers and events */
		GONE,
	} stage;
	uint64_t quiet_ms; /* 0 to stay */
	int64_t started_ms;
	int status;
	uv_timer_t timer; /* the end of the stage */
	uv_prepare_t progress;
	uv_signal_t signals[COUNT(endings)];
} life;

static void life_on_timer(uv_timer_t *timer);

static void next_stage(uint64_t limit_ms)
{
	life.stage++;
	uv_timer_start(&life.timer, life_on_timer, limit_ms, 0);
}

static void life_on_progress(UNUSED uv_prepare_t *progress)
{
	bool done = life.stage == DELIVERING ? server_close_finished() : !host_busy();
	if (done)
		uv_timer_start(&life.timer, life_on_timer, 0, 0);
}

/* A database whose file was removed would vanish when the daemon exits, so it is written back. That
 * is not done if the directory above has gone too: the user has then deleted a whole home. */
static void keep_sessions(void)
{
	AUTO(mem) char *parent = path_parent(host.dirs.data);
	struct err e;
	if (access(parent, F_OK) == 0 && !store_check(&e))
		log_line(LOG_ERR, "%s", e.msg);
}

static void leave_within(uint64_t finish_ms)
{
	if (life.stage == FINISHING)
		uv_timer_start(&life.timer, life_on_timer, 0, 0);
	if (life.stage != SERVING)
		return;
	host.draining = true;
	notify_systemd("STOPPING=1");
	next_stage(finish_ms);
	keep_sessions();
	datadir_resign();
	uv_prepare_start(&life.progress, life_on_progress);
}

void life_leave(void)
{
	leave_within(0);
}

static void life_on_timer(UNUSED uv_timer_t *timer)
{
	if (life.stage == SERVING) {
		life_leave();
	} else if (life.stage == FINISHING) {
		next_stage(RECORD_MS);
		agent_stop_all();
	} else if (life.stage == RECORDING) {
		if (host_busy())
			log_line(LOG_WARNING, "leaving with work that did not stop in time");
		next_stage(DELIVER_MS);
	} else {
		life.stage = GONE;
		server_close_all();
		uv_prepare_stop(&life.progress);
		uv_stop(uv_default_loop());
	}
}

static void life_on_signal(UNUSED uv_signal_t *handle, int signal)
{
	log_line(LOG_INFO, "stopping on SIG%s", sigabbrev_np(signal));
	leave_within(signal == SIGTERM ? FINISH_MS : 0);
}

void life_on_broker_lost(void)
{
	int successor = host.draining ? -1 : broker_process_replace();
	if (successor >= 0) {
		broker_connect(successor, life_on_broker_lost);
		return;
	}
	life.status = 1;
	life_leave();
}

static void life_on_activity(void)
{
	if (life.stage != SERVING || !life.quiet_ms)
		return;
	if (host_busy() || server_connections())
		uv_timer_stop(&life.timer);
	else
		uv_timer_start(&life.timer, life_on_timer, life.quiet_ms, 0);
}

/* Why this daemon does not fit a client of that identity; NULL if it does. The identity's last word
 * stands for the mount and user namespaces and the groups. It is not compared under systemd, which
 * gives its services namespaces and groups of their own. */
static const char *difference(const char *identity)
{
	const char *own = launch_identity();
	size_t build = strchr(own, ' ') + 1 - own, place = strrchr(own, ' ') + 1 - own;
	if (str_eq(identity, LIFE_SUCCESSOR))
		return "already runs for this data directory";
	if (strncmp(identity, own, build) != 0)
		return "is of another build";
	if (life.mode == LIFE_SYSTEMD ? strncmp(identity, own, place) != 0 : !str_eq(identity, own))
		return "runs in other namespaces or with other groups";
	return NULL;
}

static bool is_too_tight_for(const char *limits)
{
	struct rlimits wanted;
	struct err ignored;
	return rlimits_parse(limits, &wanted, &ignored) &&
	       rlimits_exceed(&wanted, &host.limits, false, NULL);
}

static bool life_meet(const char *identity, const char *limits, bool counted, struct err *e)
{
	static const char *const why_not[] = {
		[LIFE_BACKGROUND] =
			"it is busy; wait for it, or end its work with `zuno daemon stop`",
		[LIFE_FOREGROUND] =
			"it is busy serving in the foreground; end it with `zuno daemon stop`",
		[LIFE_SYSTEMD] = "systemd manages it; restart or stop its units with systemctl",
	};
	const char *problem = difference(identity);
	if (host.draining || (!problem && !is_too_tight_for(limits)))
		return true;
	if (host.replaceable && !host_busy() && server_clients() <= counted) {
		life_leave();
		return true;
	}
	/* Tighter limits are no reason to refuse work; invocation_warnings tells of them. */
	return !problem ||
	       fail(e, ERR_CONFLICT, 0, "zunod (pid %d) %s, and is not replaced because %s",
		    getpid(), problem, why_not[life.mode]);
}

static json_object *life_status(void)
{
	static const char *const modes[] = { [LIFE_BACKGROUND] = "background",
					     [LIFE_FOREGROUND] = "foreground",
					     [LIFE_SYSTEMD] = "systemd" };
	json_object *status = json_strings("version", ZUNO_VERSION, "mode", modes[life.mode],
					   "socket", host.socket);
	json_set(status, "urls", json_from_strv(server_urls()));
	json_set_int(status, "pid", getpid());
	json_set(status, "brokerPid",
		 broker_process_id() ? json_object_new_int(broker_process_id()) : NULL);
	json_set_int(status, "started", life.started_ms);
	json_set_bool(status, "busy", host_busy());
	json_set_int(status, "clients", server_clients());
	return status;
}

void life_begin(enum life_mode mode, bool transient)
{
	double seconds = strtod(env_get(&host.env, "ZUNO_IDLE_SECONDS") ?: "", NULL);
	if (!(seconds >= 0.1 && seconds < INT32_MAX))
		seconds = QUIET_SECONDS;
	life.mode = mode;
	host.replaceable = mode == LIFE_BACKGROUND;
	life.quiet_ms = transient ? seconds * 1000 : 0;
	life.started_ms = now_ms();
	uv_loop_t *loop = uv_default_loop();
	uv_timer_init(loop, &life.timer);
	uv_prepare_init(loop, &life.progress);
	for (size_t i = 0; i < COUNT(endings); i++) {
		struct sigaction inherited;
		sigaction(endings[i], NULL, &inherited);
		uv_signal_init(loop, &life.signals[i]);
		/* nohup asks us to outlast the terminal. */
		if (endings[i] != SIGHUP || inherited.sa_handler != SIG_IGN)
			uv_signal_start(&life.signals[i], life_on_signal, endings[i]);
	}
	static const struct authority_backend broker = { broker_probe, broker_prepare };
	authority_use_backend(&broker);
	host_watch(life_on_activity);
	static const struct server_owner owner = { life_on_activity, life_meet, life_leave,
						   life_status };
	server_owner = &owner;
}

int life_run(void)
{
	uv_update_time(uv_default_loop());
	life_on_activity();
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	transfer_close_all();
	broker_disconnect();
	store_close();
	broker_process_wait();
	return life.status;
}
