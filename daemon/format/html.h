/* HTML as text for a model. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

/* On the loop, before html_to_text: loads libxml2. */
bool html_prepare(struct err *e);
/* Appends what a reader would see, with Markdown's marks for headings, lists, code and links.
 * charset may be NULL, for the document's own. May run off the loop. */
void html_to_text(const char *html, size_t size, const char *charset, struct buf *out);
