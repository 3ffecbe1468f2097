/* zunod's command line. */
#include "daemon/life/options.h"

#include <getopt.h>
#include <stdio.h>

enum { DEFAULT_PORT = 4096 };

static const char usage[] =
	"usage: zunod [OPTION]...\n"
	"Zuno's daemon. `zuno` starts it when it is needed.\n\n"
	"  --serve               also listen on TCP\n"
	"  --hostname HOST       the address for that (default 127.0.0.1)\n"
	"  --port PORT           the port for that (default 4096; 0 picks a free one)\n"
	"  --broker-socket PATH  use the zuno-broker that listens there, and start none\n"
	"  --confined-only       have the broker refuse every unconfined command\n"
	"  --root DIRECTORY      have the broker allow work only there; may be repeated\n";

static const struct option names[] = {
	{ "on-demand", no_argument, NULL, 'd' },
	{ "serve", no_argument, NULL, 's' },
	{ "hostname", required_argument, NULL, 'H' },
	{ "port", required_argument, NULL, 'p' },
	{ "broker-socket", required_argument, NULL, 'b' },
	{ "confined-only", no_argument, NULL, 'c' },
	{ "root", required_argument, NULL, 'r' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'v' },
	{ 0 },
};

static bool take_port(const char *text, struct options *o, struct err *e)
{
	long port = strtol(text, NULL, 10);
	if (!*text || text[strspn(text, "0123456789")] || port > UINT16_MAX)
		return fail(e, ERR_INVALID, 0, "--port takes a number from 0 to %d", UINT16_MAX);
	o->port = port;
	return true;
}

/* An IPv6 address may be written as in a URL. */
static const char *unbracketed(char *hostname)
{
	if (*hostname != '[' || !str_ends(hostname, "]"))
		return hostname;
	hostname[strlen(hostname) - 1] = 0;
	return hostname + 1;
}

static bool take(int option, const char *word, struct options *o, struct err *e)
{
	switch (option) {
	case 'd':
		o->on_demand = true;
		return true;
	case 's':
		o->serve = true;
		return true;
	case 'H':
		o->hostname = unbracketed(optarg);
		return true;
	case 'p':
		return take_port(optarg, o, e);
	case 'b':
		o->broker_socket = optarg;
		return true;
	case 'c':
		strv_add(&o->broker_args, "--confined-only");
		return true;
	case 'r':
		strv_extend(&o->broker_args, (char *[]){ "--root", optarg, NULL });
		return true;
	case 'h':
	case 'v':
		fputs(option == 'h' ? usage : "zunod " ZUNO_VERSION "\n", stdout);
		exit(0);
	default:
		return fail(e, ERR_INVALID, 0, "cannot use %s; see zunod --help", word);
	}
}

bool options_parse(int argc, char **argv, struct options *o, struct err *e)
{
	*o = (struct options){ .hostname = "127.0.0.1", .port = DEFAULT_PORT };
	for (int option; (option = getopt_long(argc, argv, ":", names, NULL)) != -1;)
		if (!take(option, argv[optind - 1], o, e))
			return false;
	if (optind < argc)
		return take('?', argv[optind], o, e);
	return !o->broker_socket || !o->broker_args.count ||
	       fail(e, ERR_INVALID, 0,
		    "with --broker-socket, give --confined-only and --root to that broker itself");
}
