/* The password that TCP clients give, by Basic authentication as user `zuno`. */
#pragma once

#include "daemon/http/message.h"

#include <netinet/in.h>

#define PASSWORD_VARIABLE "ZUNO_SERVER_PASSWORD"
#define PASSWORD_FILE "server-password" /* in the data directory */

/* Uses `given`, or for NULL the password file, which it makes if there is none. Blocks. */
bool password_open(const char *given, const char *data_dir, struct err *e);
/* Where the password is, in words. */
const char *password_place(void);
/* authorization is the header's value, or NULL. Failures are slowed for each peer. */
bool password_check(const char *authorization, const struct in6_addr *peer, struct refusal *r);
