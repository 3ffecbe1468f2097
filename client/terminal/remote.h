/* The way to a daemon that `zuno serve` has put on TCP, with or without TLS in front of it. */
#pragma once

#include "client/api.h"

/* The password is ZUNO_SERVER_PASSWORD. Nothing is connected yet. */
bool remote_api(const char *url, struct api *out, struct err *e);
