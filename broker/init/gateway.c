/* The proxy's address inside a sandbox, and the variables that lead programs to it. */
#include "broker/init/gateway.h"

#include "broker/base/domains.h"
#include "common/mem.h"

#include <netinet/in.h>

static const char *const address_variables[] = {
	"http_proxy",  "https_proxy", "all_proxy",	  "HTTP_PROXY",
	"HTTPS_PROXY", "ALL_PROXY",   "npm_config_proxy", "npm_config_https_proxy",
};
static const char *const exception_variables[] = { "no_proxy", "NO_PROXY", "npm_config_noproxy" };
static const struct destination own_names[] = { { "localhost", 0 },
						{ "127.0.0.1", 0 },
						{ "::1", 0 } };

int gateway_open(uint16_t *port, struct err *e)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	AUTO(fd) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || bind(fd, &address, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, &address, &size) < 0) {
		err_set(e, ERR_IO, errno, "cannot open the proxy's port");
		return -1;
	}
	*port = ntohs(address.sin_port);
	return TAKE(fd, -1);
}

/* With a loopback of the session's own, `localhost` means that one, unless it is listed. */
static char *exceptions(const struct sandbox_policy *p)
{
	AUTO(strv) struct strv names = { 0 };
	for (size_t i = 0; p->loopback && i < COUNT(own_names); i++)
		if (!domains_allow(&p->allowed_domains, &own_names[i]))
			strv_add(&names, own_names[i].host);
	return names.count ? strv_join(&names, ",") : NULL;
}

void gateway_announce(struct prepared_command *c, uint16_t port)
{
	AUTO(mem) char *url = xformat("http://127.0.0.1:%u", port);
	AUTO(mem) char *direct = exceptions(&c->policy);
	for (size_t i = 0; i < COUNT(address_variables); i++)
		env_set(&c->env, address_variables[i], url);
	for (size_t i = 0; i < COUNT(exception_variables); i++)
		env_set(&c->env, exception_variables[i], direct);
	env_set(&c->env, "NODE_USE_ENV_PROXY", "1");
}
