/* URLs as libcurl reads them. */
#include "common/net/url.h"

#include "common/mem.h"

char *url_part(CURLU *url, CURLUPart part)
{
	char *found = NULL;
	curl_url_get(url, part, &found, 0);
	char *copy = xstrdup(found ?: "");
	curl_free(found);
	return copy;
}
