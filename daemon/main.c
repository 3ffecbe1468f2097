/* Wires the program together. */
#include "common/file.h"
#include "common/launch.h"
#include "common/log.h"
#include "daemon/life/life.h"
#include "daemon/life/start.h"

int main(int argc, char **argv)
{
	static struct options options;
	struct err e;
	bool started = options_parse(argc, argv, &options, &e) && start_daemon(&options, &e);
	if (!started)
		log_line(LOG_ERR, "%s", e.msg);
	if (options.on_demand) {
		const char *report = started ? LAUNCH_READY : e.msg;
		file_write_all(LAUNCH_REPORT_FD, report, strlen(report));
		close(LAUNCH_REPORT_FD);
	}
	if (!started)
		return e.kind == ERR_INVALID || e.kind == ERR_CONFIG ? 2 : 1;
	return life_run();
}
