/* zunod's command line. */
#pragma once

#include "common/err.h"
#include "common/strv.h"

struct options {
	bool on_demand; /* started by a client, as common/launch.h describes */
	bool serve;
	const char *hostname;
	int port;
	const char *broker_socket; /* NULL to start a broker of our own */
	struct strv broker_args;
};

/* Strings are borrowed from argv. Answers --help and --version itself, and then exits. */
bool options_parse(int argc, char **argv, struct options *o, struct err *e);
