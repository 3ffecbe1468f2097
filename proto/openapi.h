/* The text of openapi.json, built into the daemon. */
#pragma once

extern const char openapi_text[];
