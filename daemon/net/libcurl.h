/* libcurl, which with its thirty libraries takes as long to load as the sandbox takes to probe. So
 * it is not linked, and the two happen side by side. */
#pragma once

#include "daemon/base/library.h"

#include <curl/curl.h>

/* clang-format off */
#define LIBCURL_FUNCTIONS(X)                                                                       \
	X(curl_easy_cleanup) X(curl_easy_escape) X(curl_easy_getinfo) X(curl_easy_header)          \
	X(curl_easy_init) X(curl_easy_setopt) X(curl_easy_strerror) X(curl_easy_unescape)          \
	X(curl_free) X(curl_getdate) X(curl_global_init) X(curl_multi_add_handle)                  \
	X(curl_multi_assign) X(curl_multi_cleanup) X(curl_multi_info_read) X(curl_multi_init)      \
	X(curl_multi_remove_handle) X(curl_multi_setopt) X(curl_multi_socket_action)               \
	X(curl_slist_append) X(curl_slist_free_all) X(curl_url) X(curl_url_cleanup)                \
	X(curl_url_get) X(curl_url_set) X(curl_url_strerror)
/* clang-format on */

/* These macros would rewrite a call of a member too. */
#undef curl_easy_getinfo
#undef curl_easy_setopt
#undef curl_multi_setopt

struct libcurl {
	LIBCURL_FUNCTIONS(LIBRARY_MEMBER)
};

/* Loads and initialises it shortly, in case nothing asks for it before. */
void libcurl_preload(void);
/* Blocks until it is loaded. If the library is missing, the daemon says so and exits. */
const struct libcurl *libcurl(void);
