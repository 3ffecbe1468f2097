/* Telling which environment variables look like credentials. Safe on any thread. */
#pragma once

#include <stdbool.h>

/* Whether NAME=value looks like a secret, by its name or by its value. */
bool credential_variable(const char *entry);
/* The same for a name alone, and for a value that starts as well-known tokens do. */
bool credential_name(const char *name);
bool credential_is_token(const char *value);
/* `npmAuthToken` becomes _NPM_AUTH_TOKEN_. The caller frees the result. */
char *variable_words(const char *name);
