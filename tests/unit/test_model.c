/* Which API a provider's entry resolves to, with no server. */
#include "tests/unit/config_fixture.h"

#include "daemon/provider/model.h"

#define GATEWAY "'transport': 'openai', 'options': {'baseURL': 'http://127.0.0.1:1/v1'"

static const struct {
	const char *provider, *entry, *url;
	bool seals_reasoning;
} entries[] = {
	{ "openai", "", "https://api.openai.com/v1/responses", true },
	{ "openai", "'options': {'reasoningReplay': 'encrypted'}",
	  "https://api.openai.com/v1/responses", true },
	{ "gateway", GATEWAY "}", "http://127.0.0.1:1/v1/chat/completions", false },
	{ "gateway", GATEWAY "}, 'surface': 'responses'", "http://127.0.0.1:1/v1/responses",
	  false },
	{ "gateway", GATEWAY ", 'reasoningReplay': 'encrypted'}, 'surface': 'responses'",
	  "http://127.0.0.1:1/v1/responses", true },
};

TEST_ROWS(only_the_catalogs_endpoint_gets_responses_undeclared, COUNT(entries))
{
	set_up();
	env_set(&user.env, "OPENAI_API_KEY", "key");
	AUTO(mem)
	char *text = xformat("{'provider': {'%s': {%s}}}", entries[_i].provider, entries[_i].entry);
	AUTO(mem) char *name = xformat("%s/m", entries[_i].provider);
	put(GLOBAL, text);
	load();
	AUTO(model) struct model *m = NULL;
	ck_assert_msg(model_resolve(config, &user, name, &m, &error), "%s", error.msg);
	ck_assert_str_eq(m->url, entries[_i].url);
	ck_assert_int_eq(m->seal_reasoning, entries[_i].seals_reasoning);
}
