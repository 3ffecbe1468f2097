/* SHA-256, as text that can name a file. */
#include "daemon/base/digest.h"

#include <nettle/base16.h>
#include <nettle/sha2.h>

struct digest digest_of(const void *data, size_t size)
{
	struct sha256_ctx context;
	uint8_t bytes[SHA256_DIGEST_SIZE];
	struct digest digest = { 0 };
	sha256_init(&context);
	sha256_update(&context, size, data);
	sha256_digest(&context, sizeof(bytes), bytes);
	base16_encode_update(digest.hex, sizeof(bytes), bytes);
	return digest;
}

struct digest digest_of_str(const char *s)
{
	return digest_of(s, strlen(s));
}
