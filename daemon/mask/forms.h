/* Secrets that can be told by their form alone. Safe on any thread. */
#pragma once

#include "daemon/mask/spans.h"

/* Adds the tokens of well-known services, the passwords in URLs that look generated, and private
 * keys. Takes linear time. */
void forms_find(struct slice text, struct spans *out);
/* Whether forms_find gives spans this name. */
bool forms_have_name(struct slice name);
/* The size of an unfinished line, less an end that may grow into such a token or password. */
size_t forms_settled_size(struct slice line);

/* A score for how often a word changes between digits, small letters and capitals. */
size_t form_randomness(struct slice text);
/* Whether it does so more often than words and names do. */
bool form_is_random(struct slice text);
/* The password, or over HTTP the lone user name, of the URL whose `://` is at this offset. It is
 * empty if there is none. */
struct span form_url_password(struct slice text, size_t at);
