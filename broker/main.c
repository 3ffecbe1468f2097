/* zuno-broker: reads the command line, and becomes the broker or one of its helpers. */
#include "broker/ceiling.h"
#include "broker/init/init.h"
#include "broker/linux/namespace.h"
#include "broker/proxy/proxy.h"
#include "broker/server.h"
#include "common/log.h"

#include <getopt.h>
#include <stdio.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
	"usage: zuno-broker [--confined-only] [--root DIR]...\n"
	"\n"
	"Builds sandboxes and runs commands for zunod, which normally starts it.\n"
	"\n"
	"  --confined-only  run no command outside a sandbox\n"
	"  --root DIR       grant workspaces and writable places only under these directories;\n"
	"                   implies --confined-only\n"
	"  --help, --version\n";

/* The broker runs itself with one of these words. */
static const struct {
	const char *name;
	void (*become)(void);
} helpers[] = {
	{ "init", init_main },
	{ "holder", namespace_holder_main },
	{ "proxy", proxy_main },
};

static void read_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "confined-only", no_argument, NULL, 'c' },
		{ "root", required_argument, NULL, 'r' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	int option;
	while ((option = getopt_long(argc, argv, "h", options, NULL)) == 'c' || option == 'r') {
		char *root = option == 'r' ? realpath(optarg, NULL) : NULL;
		if (option == 'c') {
			ceiling_forbid_native();
		} else if (root) {
			ceiling_add_root(root);
		} else {
			log_line(LOG_ERR, "--root %s: %m", optarg);
			exit(EXIT_USAGE);
		}
	}
	if (option == 'h' || option == 'V') {
		fputs(option == 'h' ? usage : "zuno-broker " ZUNO_VERSION "\n", stdout);
		exit(EXIT_SUCCESS);
	}
	if (option != -1 || optind < argc) {
		fputs(usage, stderr);
		exit(EXIT_USAGE);
	}
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 2 && i < COUNT(helpers); i++)
		if (str_eq(argv[1], helpers[i].name))
			helpers[i].become();
	read_options(argc, argv);
	struct err e;
	if (server_run(&e))
		return EXIT_SUCCESS;
	log_line(LOG_ERR, "%s", e.msg);
	return EXIT_FAILURE;
}
