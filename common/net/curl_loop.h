/* libcurl's multi interface on the default loop. Connections and the CA store are shared by all
 * transfers. For common/net/transfer.c alone. */
#pragma once

#include <curl/curl.h>

/* The one multi handle, made at first use. `on_worked` fires from the loop each time libcurl has
 * run, outside any of libcurl's callbacks. */
CURLM *curl_loop_open(void (*on_worked)(void));
/* Runs what is due at once, such as a transfer just added. `on_worked` follows from the loop. */
void curl_loop_kick(void);
/* Closes every connection. All transfers must have been removed. */
void curl_loop_close(void);
