/* URLs as libcurl reads them. */
#pragma once

#include "common/scope.h"

#include <curl/curl.h>

static inline void drop_url(CURLU **url)
{
	curl_url_cleanup(TAKE(*url, NULL));
}

/* "" if the URL has none. The caller frees the result. */
char *url_part(CURLU *url, CURLUPart part);
