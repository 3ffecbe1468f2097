/* What commands see of a file that mixes settings and credentials. */
#include "common/mem.h"
#include "daemon/sandbox/settings/filter.h"
#include "tests/unit/unit.h"

/* Every credential holds this word. */
#define SECRET "s3cr3t"

static const struct {
	filter_fn *filter;
	const char *text, *shown; /* NULL if it cannot be parsed */
} rows[] = {
	{ filter_npmrc,
	  "registry=https://r.example/npm/\n@auth:registry = \"https://r.example/@auth/\"\n"
	  "//r.example/:_authToken=s3cr3t\n  //r.example/:_password=s3cr3t\n_auth=s3cr3t==\n"
	  "; _authToken=s3cr3t\nalways-auth=true\nsave-exact=true # s3cr3t\ns3cr3t\nkey=\"s3cr3t\"",
	  "registry=https://r.example/npm/\n@auth:registry = \"https://r.example/@auth/\"\n"
	  "always-auth=true\nsave-exact=true\n" },
	{ filter_npmrc,
	  "a=https://me:s3cr3t@h/\nb=https://s3cr3t@h:1/@x\nc=me:s3cr3t@proxy:80\n"
	  "d=https://me:s3/cr@3t@h/p\ne=https://h/i?sig=s3cr3t\nf=ssh://git@h/r\n"
	  "g=https://a:s3cr3t@h,https://b:s3cr3t@i,direct\nh=me@example.org\n"
	  "i=https://h/ghp_s3cr3t0123456789abcdef/\nj=http://[::1]:80/@x",
	  "a=https://h/\nb=https://h:1/@x\nc=proxy:80\nd=https://h/p\ne=https://h/i\n"
	  "f=ssh://git@h/r\ng=https://h,https://i,direct\nh=me@example.org\n"
	  "j=http://[::1]:80/@x\n" },
	{ filter_yarnrc, "registry \"https://r.example\"\n\"//r.example/:_authToken\" s3cr3t\n",
	  "registry \"https://r.example\"\n" },
	{ filter_ini,
	  "[global]\nindex-url: https://me:s3cr3t@a/simple\nextra-index-url =\n  https://s3cr3t@b\n"
	  "  # s3cr3t\n  https://c\n[pypi]\n  username = __token__\n  password = x\n    s3cr3t\n"
	  "  repository = https://d",
	  "[global]\nindex-url: https://a/simple\nextra-index-url =\n\thttps://b\n\thttps://c\n"
	  "[pypi]\nrepository = https://d\n" },
	{ filter_mysql, "[client]\nuser=app\npassword=\"s3cr3t # x\"\nport=3307\n",
	  "[client]\nuser=app\nport=3307\n" },
	{ filter_properties,
	  "repoUrl=https\\://me\\:s3cr3t@h/m\nrepoPass x\\\n  s3cr3t\nsigningKey:s3cr3t\n"
	  "org.gradle.jvmargs=-Xmx2g -Dhttp.proxyPassword=s3cr3t -Duser.language=en\n!s3cr3t\n",
	  "repoUrl=https://h/m\norg.gradle.jvmargs=-Xmx2g  -Duser.language=en\n" },
	{ filter_toml,
	  "[registries.auth] # s3cr3t\nindex = \"sparse+https://me:s3cr3t@h/\"\ntoken = '''\ns3cr3t\n"
	  "'''\n[[index]]\nr = { url = 'https://i', \"token\" = \"s3cr3t\" }\nflags = [\n\"-C\", # x\n"
	  "1,\n]\nregistry.token = \"s3cr3t\"",
	  "[registries.auth]\nindex = \"sparse+https://h/\"\n[[index]]\nr = {url = 'https://i'}\n"
	  "flags = [\"-C\", 1]\n" },
	{ filter_toml, "a = \"s3cr3t\nb = 1", NULL },
	{ filter_json,
	  "{\"auths\":{\"h\":{\"auth\":\"s3cr3t\"}},\"HttpHeaders\":{\"X\":\"s3cr3t\"},"
	  "\"detachKeys\":\"ctrl-x\",\"proxies\":{\"default\":{\"httpProxy\":\"http://a:s3cr3t@p\"}}}",
	  "{\"detachKeys\":\"ctrl-x\",\"proxies\":{\"default\":{\"httpProxy\":\"http://p\"}}}\n" },
	{ filter_json, "{\"a\":\"s3cr3t\"", NULL },
	{ filter_yaml,
	  "npmScopes:\n  auth: {npmRegistryServer: 'https://h', npmAuthToken: s3cr3t}\n"
	  "npmAuthIdent: |\n  s3cr3t\n:sources:\n- https://s3cr3t@g/ # s3cr3t\n",
	  "---\nnpmScopes:\n  auth:\n    npmRegistryServer: \"https://h\"\n:sources:\n  - https://g/\n" },
	{ filter_yaml,
	  "---\nBUNDLE_GEMS__EXAMPLE__COM: \"s3cr3t\"\nBUNDLE_JOBS: \"4\"\n"
	  "BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"https://a:s3cr3t@m\"\n",
	  "---\nBUNDLE_JOBS: \"4\"\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"https://m\"\n" },
	{ filter_yaml, "a: &x s3cr3t\nb: [", NULL },
	{ filter_yaml, "npmAuthToken: &x s3cr3t\nb: *x\nc: 1", "---\nc: 1\n" },
	{ filter_xml,
	  "<settings xmlns='urn:x'><!-- s3cr3t --><server><id>a&amp;b</id><username>s3cr3t</username>"
	  "<password><![CDATA[s3cr3t]]></password><passphrase>${env.P}</passphrase><httpHeaders>"
	  "<property><name>X</name><value>s3cr3t</value></property></httpHeaders></server></settings>",
	  "<settings>\n  <server>\n    <id>a&amp;b</id>\n    <passphrase>${env.P}</passphrase>\n"
	  "  </server>\n</settings>\n" },
	{ filter_xml,
	  "<c><packageSources><add key='auth' value='https://s3cr3t@h'/></packageSources>"
	  "<packageSourceCredentials><auth><add key='X' value='s3cr3t'/></auth>"
	  "</packageSourceCredentials><apikeys><add key='h' value='s3cr3t'/></apikeys>"
	  "<config><add key='http_proxy.password' value='s3cr3t'/></config></c>",
	  "<c>\n  <packageSources>\n    <add key=\"auth\" value=\"https://h\"></add>\n"
	  "  </packageSources>\n  <config></config>\n</c>\n" },
	{ filter_xml, "<a><b>s3cr3t</a>", NULL },
	{ filter_xml, "<!DOCTYPE a [<!ENTITY e 's3cr3t'>]><a>&e;</a>", NULL },
};

TEST_ROWS(settings_stay_and_credentials_go, COUNT(rows))
{
	struct filter f = { 0 };
	bool parsed = rows[_i].filter(&f, rows[_i].text);
	ck_assert_pstr_eq(parsed ? buf_str(&f.out) : NULL, rows[_i].shown);
	ck_assert(f.withheld || !parsed);
	drop_buf(&f.out);
}

TEST_ROWS(what_is_shown_is_shown_unchanged_again, COUNT(rows))
{
	struct filter f = { 0 };
	if (!rows[_i].shown)
		return;
	ck_assert(rows[_i].filter(&f, rows[_i].shown));
	ck_assert_str_eq(buf_str(&f.out), rows[_i].shown);
	ck_assert(!f.withheld);
	drop_buf(&f.out);
}

TEST_ROWS(a_damaged_file_is_survived, COUNT(rows))
{
	static const char signs[] = "\n \\\"'[]{}<>=:@/#&*.,";
	for (int round = 0; round < 300; round++) {
		AUTO(mem) char *text = xstrdup(rows[_i].text);
		size_t size = strlen(text);
		for (size_t n = unit_random(4); n > 0; n--)
			text[unit_random(size)] = signs[unit_random(sizeof(signs))];
		struct filter f = { 0 };
		rows[_i].filter(&f, text);
		ck_assert_uint_le(f.out.size, 4 * size);
		drop_buf(&f.out);
	}
}

TEST(npm_keeps_a_reference_only_to_a_variable_that_it_will_get)
{
	AUTO(strv) struct strv passed = { 0 };
	strv_add(&passed, "NPM_*");
	struct filter f = { .passed = &passed };
	filter_npmrc(&f, "//a/:_authToken=${NPM_TOKEN}\n//b/:_authToken=${OTHER}\n"
			 "//c/:_authToken=${NPM_TOKEN:-" SECRET "}");
	ck_assert_str_eq(buf_str(&f.out), "//a/:_authToken=${NPM_TOKEN}\n");
	drop_buf(&f.out);
}
