/* Which values are secrets, how they are masked, and how masks are turned back. */
#include "tests/unit/unit.h"

#include "common/mem.h"
#include "daemon/mask/restore.h"
#include "daemon/secrets/parse.h"

#include <sys/param.h>

#define VALUE "Zq7-vault-Kp29xW"
/* These are joined here, so that no scanner takes this file for a leak. */
#define GITHUB                                                                                     \
	"ghp"                                                                                      \
	"_"                                                                                        \
	"R4nd0mT0k3nAbCdEfGhIjKlMnOpQrStUvW12"
#define BEGIN                                                                                      \
	"-----BEGIN RSA PRIVATE"                                                                   \
	" KEY-----"
#define END                                                                                        \
	"-----END RSA PRIVATE"                                                                     \
	" KEY-----"
#define BODY1 "MIIEowIBAAKCAQEA7bq98Zx+k3Jd0P/1nVh2LmYw5sTuGf4RcXaBeD6oQiHjKzN8"
#define BODY2 "p0WqLx3v9TzYb7MnC2dRk5JhGf8SaE1uIoP4wXy6ZtVr+QlKmN/BcDe0FgHiJjUs"
#define KEY "[masked:private-key]"

static struct secrets *secrets_in(const char *name, const char *content)
{
	AUTO(values) struct values values = { 0 };
	const struct secret_file *kind = secret_file_of(name);
	ck_assert_msg(kind, "%s is not known as a secret file", name);
	parse_secrets(kind, name, slice_of(content), &values);
	return secrets_new(&values);
}

static char *masked(const struct secrets *s, const char *text)
{
	struct buf out = { 0 };
	buf_add_str(&out, text);
	mask_buf(s, &out);
	return buf_take(&out);
}

/* Each file holds VALUE under the name. */
static const char *const holders[][3] = {
	{ ".env", "DB_PASSWORD=" VALUE, "DB_PASSWORD" },
	{ ".env.local",
	  "\xEF\xBB\xBF"
	  "DB_PASS=" VALUE "\r\nPORT=1\r\n",
	  "DB_PASS" },
	{ "prod.env", "A=1\rAPI_KEY = " VALUE " # rotated\r", "API_KEY" },
	{ ".env", "# it's old\n#OLD_TOKEN=" VALUE "\n", "OLD_TOKEN" },
	{ ".env", "NOTE=\"open\nSECRET=\"" VALUE "\"\n", "SECRET" },
	{ ".env", "SECRET_KEY_BASE=\"first line\n" VALUE "\nlast\"\n", "SECRET_KEY_BASE" },
	{ ".env", "SECRET=\"first line\\n" VALUE "\"\n", "SECRET" },
	{ ".env", "STRIPE=" VALUE, "STRIPE" },
	{ ".env", "DATABASE_URL=postgres://app:" VALUE "@db/app", "DATABASE_URL" },
	{ ".env", "REDIS_URL=redis://:Zq7%2Dvault-Kp29xW@db", "REDIS_URL" },
	{ ".env", "CONN=\"Server=db;Password=" VALUE ";Port=1\"", "CONN" },
	{ ".env", "FEED_URL=https://example.org/a?x=1&token=" VALUE, "FEED_URL" },
	{ ".env", "CHAT_WEBHOOK_URL=https://example.org/hook/" VALUE, "CHAT_WEBHOOK_URL" },
	{ ".envrc", "use nix\nif true; then\n  export A=1 TOKEN='" VALUE "'\nfi\n", "TOKEN" },
	{ ".envrc", "export TOKEN=" VALUE "; echo hi\n", "TOKEN" },
	{ ".envrc", "export TOKEN=\"${TOKEN:-" VALUE "}\"\n", "TOKEN" },
	{ ".env", "DB='{\"user\": \"me\", \"password\": \"" VALUE "\"}'\n", "password" },
	{ ".dev.vars", "SALT=`" VALUE "`", "SALT" },
	{ ".npmrc", "registry=https://r.example\n//r.example/:_authToken=" VALUE, "_authToken" },
	{ ".pypirc", "[pypi]\nusername = __token__\npassword: " VALUE "\n", "password" },
	{ ".netrc", "machine a login me password " VALUE "\n", "password" },
	{ ".pgpass", "db:5432:*:me:" VALUE "\n", "password" },
	{ ".git-credentials", "https://me:" VALUE "@example.org\n", ".git-credentials" },
	{ "master.key", VALUE "\n", "master.key" },
	{ "prod.tfvars", "db = {\n  user = \"me\", password = \"" VALUE "\"\n}\n", "password" },
	{ "prod.tfvars", "db_password = <<-EOT\n  " VALUE "\n  EOT\n", "db_password" },
	{ "secrets.toml", "[a]\napi_keys = [\n \"one\",\n \"" VALUE "\",\n]\n", "api_keys" },
	{ "secrets.toml", "token = \"\"\"\n" VALUE "\"\"\"\n", "token" },
	{ "secrets.json", "{\"a\":[{\"n\":1}],\"b\":{\"clientSecret\":\"" VALUE "\"}}",
	  "clientSecret" },
	{ "secrets.json", "{\n // a comment: \"\n\t\"apiKey\": \"" VALUE "\",\n", "apiKey" },
	{ "secrets.yaml", "a: 1\n---\nlist:\n- x\ndb:\n  password: |\n    " VALUE "\n",
	  "password" },
	{ "credentials.yml", "tokens:\n  - " VALUE "\n", "tokens" },
};

TEST_ROWS(a_value_is_masked_by_its_name, COUNT(holders))
{
	AUTO(secrets) struct secrets *s = secrets_in(holders[_i][0], holders[_i][1]);
	AUTO(mem) char *got = masked(s, "<" VALUE ">");
	AUTO(mem) char *wanted = xformat("<[masked:%s]>", holders[_i][2]);
	ck_assert_str_eq(got, wanted);
}

TEST(a_damaged_file_still_gives_the_value_on_its_first_line)
{
	static const char *const names[] = { ".env", "secrets.toml", "secrets.yaml", "a.key" };
	static const char *const pieces[] = { "\"",  "'",  "\"\"\"", "\\",  "\n",   "=",
					      ": ",  " ",  "[ ",     "]",   "{",    "}",
					      "#",   "%4", "<<E\n",  "://", "@",    "?",
					      "KEY", "- ", (END),    BODY1, "\xFF", "Bearer " };
	for (int round = 0; round < 2000; round++) {
		AUTO(buf) struct buf text = { 0 };
		const char *name = names[unit_random(COUNT(names))];
		buf_add_str(&text, "TOKEN: " GITHUB "\n#\n");
		for (size_t left = unit_random(40); left; left--)
			buf_add_str(&text, pieces[unit_random(COUNT(pieces))]);
		AUTO(secrets) struct secrets *s = secrets_in(name, text.data);
		AUTO(mem) char *all = masked(s, text.data), *joined = masked(s, "x" GITHUB);
		ck_assert_msg(!strstr(all, "R4nd0m") && !strstr(joined, "R4nd0m"), "%s", text.data);
	}
}

TEST(settings_and_placeholders_are_no_secrets)
{
	static const char file[] =
		"PORT=3000\nNODE_ENV=development\nAPP_URL=https://app.example.org/v1\nDEBUG=true\n"
		"AUTH_ENABLED=true\nJWT_EXPIRES_IN=3600\nAWS_REGION=eu-central-1\nAWS_S3_BUCKET=uploads-prod\n"
		"AUTH_URL=http://localhost:3000/auth\nMAX_TOKENS=4096\nMODEL=claude-3-5-sonnet-20241022\n"
		"SSH_KEY=/home/me/.ssh/id\nGOOGLE_APPLICATION_CREDENTIALS=./account.json\nEMPTY_TOKEN=\n"
		"API_KEY=your-api-key-here\nSECRET=<fill me in>\nTOKEN=${OTHER}\nPASSWORD=$FROM_SHELL\n"
		"OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx\nDB_USER=application\nAPP_TITLE=My Great App\n"
		"DB_URL=postgres://app:${DB_PASSWORD}@db/app\n# Password: must be very long\n"
		"REPO=ssh://git@example.org/a.git\nGIT_SHA=4f2a9c1e7b3d5a6f8e0c\n"
		"CDN=https://d1a2b3c4d5e6f7g8.cloudfront.net\nUI=http://localhost:3000/@me\nAUTH_MODE_DEV=passwordless\n"
		"AUTH_CALLBACK=callback\nJWT_REFRESH=86400000\nPASSWORD_POLICY=standard\nSORT_KEY=created_at\n";
	AUTO(secrets) struct secrets *s = secrets_in(".env", file);
	AUTO(mem) char *got = masked(s, file);
	ck_assert_str_eq(got, file);
}

static const char *const texts[][2] = {
	{ "PIN=4711 and 4711", "PIN=[masked:PIN] and 4711" },
	{ "{\"PIN\": \"4711\"} pin => '4711'",
	  "{\"PIN\": \"[masked:PIN]\"} pin => '[masked:PIN]'" },
	{ "PIN=47110", NULL },
	{ "\033[01;31mPIN\033[m\033[K=4711", "\033[01;31mPIN\033[m\033[K=[masked:PIN]" },
	{ "\"in\\/out-key\" \"in/out-key\"", "\"[masked:IO_KEY]\" \"[masked:IO_KEY]\"" },
	{ "one\ntwo\nsix, two", "[masked:PHRASE]\n[masked:PHRASE]\n[masked:PHRASE], two" },
	{ "DB_URL=mysql://me:abc@db abc", "DB_URL=mysql://me:[masked:DB_URL]@db abc" },
	{ "cannot reach mysql://me:abc@db", "cannot reach mysql://me:[masked:DB_URL]@db" },
	{ "TWIN_KEY=" VALUE "\nDB_PASSWORD=" VALUE,
	  "TWIN_KEY=[masked:TWIN_KEY]\nDB_PASSWORD=[masked:DB_PASSWORD]" },
	{ "{\"q\": \"say \\\"hi\\\" twice\"}", "{\"q\": \"[masked:QUOTED_SECRET]\"}" },
	{ "'Zq7-vault-K...ault-Kp29xW'", "'[masked:DB_PASSWORD]...[masked:DB_PASSWORD]'" },
	{ "DB_PASSWORD=Zq7-v\nJWT_SECRET=development-...",
	  "DB_PASSWORD=[masked:DB_PASSWORD]\nJWT_SECRET=development-..." },
	{ "starts with Zq7-vault-Kp29, |ault-Kp29x|",
	  "starts with [masked:DB_PASSWORD], |[masked:DB_PASSWORD]|" },
	{ "Zq7-\033[01;31mvault\033[m\033[K-Kp29xW.", "[masked:DB_PASSWORD]." },
	{ "gr\xFCn-und-blau gr\uFFFDn-und-blau", "[masked:OLD_KEY] [masked:OLD_KEY]" },
	{ "dsn in%2Fout-key", "dsn [masked:IO_KEY]" },
	{ "PIN_PROD=0815 PIN_PROD -> 0815",
	  "PIN_PROD=[masked:PIN_PROD] PIN_PROD -> [masked:PIN_PROD]" },
	{ "pg_password = password; pg_password = 'password'",
	  "pg_password = password; pg_password = '[masked:PG_PASSWORD]'" },
	{ "https://rpc.example/v3/9aa3d95b3bc440fa88ea12ea",
	  "https://rpc.example/v3/[masked:RPC_URL]" },
	{ "sig=u7Ge2B5cWs8NdAy4oVxLq1Mt&sv=2", "sig=[masked:BLOB_URL]&sv=2" },
	{ "amqp://me:slash/inside+it@mq/", "amqp://me:[masked:MQ_URL]@mq/" },
	{ "NODE_ENV=development\n", NULL },
	{ "Bearer " GITHUB ".", "Bearer [masked:github-token]." },
	{ "a\\n" GITHUB, "a\\n[masked:github-token]" },
	{ "https://me:f8Kq2Lm9Xz4Tb7@example.org", "https://me:[masked:url-password]@example.org" },
	{ "postgres://user:password@localhost/db", NULL },
	{ "task-1a2b3c4d5e6f7a8b9c0d1e2f sk-learn-compatible-estimator-wrapper", NULL },
	{ "ghp"
	  "_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx npm_config_user_agent_and_a_long_name_too",
	  NULL },
	{ "password = os.environ[\"DB_PASSWORD\"]", NULL },
	{ BEGIN "\r\n" BODY1 "\r\nAb1=\r\n" END "\r\nnext",
	  BEGIN "\r\n" KEY "\r\n" KEY "\r\n" END "\r\nnext" },
	{ "\"" BEGIN "\\n" BODY1 "\\nAb1=\\n" END "\\n\"",
	  "\"" BEGIN "\\n" KEY "\\n" KEY "\\n" END "\\n\"" },
	{ BEGIN " " BODY1 " " BODY2 " Ab1= " END, BEGIN " " KEY " " KEY " " KEY " " END },
	{ "1\t" BEGIN "\n2\tProc-Type: 4,ENCRYPTED\n3\t\n4\t" BODY1 "\n",
	  "1\t" BEGIN "\n2\tProc-Type: 4,ENCRYPTED\n3\t\n4\t" KEY "\n" },
	{ "k = \"" BEGIN "\\n\" +\n  \"" BODY1 "\\n\" +\n  \"" BODY2 "\\n\" +\n",
	  "k = \"" BEGIN "\\n\" +\n  \"" KEY "\\n\" +\n  \"" KEY "\\n\" +\n" },
	{ "word\n " BODY2 "\n Ab1=\n " END, "word\n " KEY "\n " KEY "\n " END },
	{ "if line == \"" BEGIN "\":\n    return parsePrivateKeyBlock\nelse\n\"" END "\"", NULL },
	{ "-----BEGIN CERTIFICATE-----\n" BODY1 "\n-----END CERTIFICATE-----\n", NULL },
};

static struct secrets *sample(void)
{
	return secrets_in(
		".env",
		"DB_PASSWORD=" VALUE "\nTWIN_KEY=" VALUE "\nPIN=4711\nIO_KEY=in/out-key\n"
		"DB_URL=mysql://me:abc@db\nQUOTED_SECRET='say \"hi\" twice'\n"
		"OLD_KEY=gr\xFCn-und-blau\n"
		"PIN_PROD=0815\nPG_PASSWORD=password\nMQ_URL=amqp://me:slash/inside+it@mq/\n"
		"RPC_URL=https://rpc.example/v3/9aa3d95b3bc440fa88ea12ea\n"
		"BLOB_URL=https://b.example/c?sig=u7Ge2B5cWs8NdAy4oVxLq1Mt&sv=2\n"
		"JWT_SECRET=development-signing-phrase\nPHRASE=\"one\ntwo\nsix\"\n");
}

TEST_ROWS(a_text_is_masked_once, COUNT(texts))
{
	AUTO(secrets) struct secrets *s = sample();
	AUTO(mem) char *got = masked(s, texts[_i][0]);
	AUTO(mem) char *again = masked(s, got);
	ck_assert_str_eq(got, texts[_i][1] ?: texts[_i][0]);
	ck_assert_str_eq(again, got);
}

static struct buf random_text(size_t pieces)
{
	static const char *const all[] = {
		VALUE,		" PIN=4711 ",
		" " GITHUB " ", "\n",
		"\r\n",		"plain words",
		"\xFF",		"\n" BEGIN "\n" BODY1 "\n" BODY2 "\n" END "\n",
		"[masked:",	"://",
		"PRIVATE KEY",
	};
	struct buf text = { 0 };
	while (pieces--)
		buf_add_str(&text, all[unit_random(COUNT(all))]);
	return text;
}

TEST(no_cut_shows_a_part_of_a_secret)
{
	AUTO(secrets) struct secrets *s = sample();
	for (int round = 0; round < 40; round++) {
		AUTO(buf) struct buf text = random_text(600), whole = { 0 }, pages = { 0 };
		struct slice all = slice_of_buf(&text);
		mask_range(s, all, 0, all.size, &whole);
		for (size_t at = 0; at < all.size;) {
			size_t to = at + 1 + unit_random(4000);
			at = mask_range(s, all, at, MIN(to, all.size), &pages);
		}
		ck_assert(buf_eq(&whole, &pages));
		ck_assert(!strstr(whole.data, "vault") && !strstr(whole.data, "4711") &&
			  !strstr(whole.data, "R4nd0m") && !strstr(whole.data, "MIIE"));
	}
}

TEST(a_growing_text_holds_back_the_start_of_a_secret)
{
	AUTO(secrets) struct secrets *s = sample();
	ck_assert_uint_eq(mask_settled_size(s, slice_of("ready\nis Zq7-va")), 9);
	ck_assert_uint_eq(mask_settled_size(s, slice_of("is ghp_R4nd")), 3);
	ck_assert_uint_eq(mask_settled_size(s, slice_of("ready")), 5);
	ck_assert_uint_eq(mask_settled_size(s, slice_of("is Z")), 3);
	ck_assert_uint_eq(mask_settled_size(s, slice_of("PIN=47")), 4);
	ck_assert_uint_eq(mask_settled_size(s, slice_of("https://me:f8K")), 11);
	ck_assert_uint_eq(mask_settled_size(s, slice_of("http://localhost:3000")), 21);
}

TEST(a_text_without_its_beginning_tells_the_end_of_a_secret)
{
	AUTO(secrets) struct secrets *s = sample();
	ck_assert_uint_eq(mask_severed_size(s, slice_of("9xW and on")), 3);
	ck_assert_uint_eq(mask_severed_size(s, slice_of("0mT0k3nAbCdEfGh and on")), 15);
	ck_assert_uint_eq(mask_severed_size(s, slice_of("just words")), 0);
}

static const struct {
	const char *original, *edited, *result; /* a NULL result is a refusal */
	bool is_secret_file;
} edits[] = {
	{ "A=1\r\nDB_PASSWORD=" VALUE "\r\n", "B=2\r\nDB_PASSWORD=[masked:DB_PASSWORD]\r\nA=1\r\n",
	  "B=2\r\nDB_PASSWORD=" VALUE "\r\nA=1\r\n", true },
	{ "PIN=4711", "CARD_PIN=\"[masked:PIN]\"\n", "CARD_PIN=\"4711\"\n", true },
	{ BEGIN "\n" BODY1 "\n" BODY2 "\n" END, "# key\n" BEGIN "\n" KEY "\n" KEY "\n" END,
	  "# key\n" BEGIN "\n" BODY1 "\n" BODY2 "\n" END, false },
	{ BEGIN "\n" BODY1 "\n" BODY2 "\n" END, BEGIN "\n  " KEY "\n  " KEY "\n" END, NULL, false },
	{ "", "password = \"[masked:DB_PASSWORD]\"", NULL, false },
	{ "A=1\n", "A=1\nB=[masked:github-token]", NULL, false },
	{ "", "TOKEN=[masked:FORGOTTEN]", NULL, true },
	{ "", "It shows [masked:NAME].", "It shows [masked:NAME].", false },
	{ "a [masked:PIN]\n", "b [masked:PIN]\nc [masked:PIN]\n",
	  "b [masked:PIN]\nc [masked:PIN]\n", false },
};

TEST_ROWS(a_mask_gives_way_to_its_value_or_is_refused, COUNT(edits))
{
	AUTO(secrets) struct secrets *s = sample();
	AUTO(buf) struct buf out = { 0 };
	struct err e;
	bool restored = restore_secrets(s, slice_of(edits[_i].original), slice_of(edits[_i].edited),
					edits[_i].is_secret_file, &out, &e);
	ck_assert_pstr_eq(restored ? buf_str(&out) : NULL, edits[_i].result);
}

TEST(lines_added_to_a_masked_text_lose_no_secret)
{
	AUTO(secrets) struct secrets *s = sample();
	for (int round = 0; round < 200; round++) {
		AUTO(buf) struct buf text = random_text(40), edited = { 0 }, out = { 0 };
		struct err e;
		buf_add_char(&text, '\n');
		buf_add_str(&edited, "first\n");
		mask_range(s, slice_of_buf(&text), 0, text.size, &edited);
		buf_add_str(&edited, "last\n");
		ck_assert(restore_secrets(s, slice_of_buf(&text), slice_of_buf(&edited), true, &out,
					  &e));
		AUTO(mem) char *wanted = xformat("first\n%slast\n", text.data);
		ck_assert_str_eq(out.data, wanted);
	}
}

TEST(templates_and_source_files_are_not_secret_files)
{
	static const char *const names[] = {
		".env.example",	 "a/.env.local.example",     ".env.dist",
		"example.env",	 "terraform.tfvars.example", "env.py",
		"secrets.py",	 "secrets/mask.c",	     "package.json",
		"vite.env.d.ts", "/app/locales/en/auth.json"
	};
	for (size_t i = 0; i < COUNT(names); i++)
		ck_assert_msg(!secret_file_of(names[i]), "%s", names[i]);
}
