/* Which environment variables count as secrets. */
#include "daemon/mask/variables.h"
#include "tests/unit/unit.h"

static const char *const secret[] = {
	"OPENAI_API_KEY=x",
	"GITHUB_TOKEN=x",
	"GH_TOKEN2=x",
	"PGPASSWORD=x",
	"MYSQL_PWD=x",
	"AWS_ACCESS_KEY_ID=x",
	"AWS_PROFILE=work",
	"GOOGLE_APPLICATION_CREDENTIALS=/x.json",
	"npm_config__authToken=x",
	"stripeSecret=x",
	"DATABASE_URL=postgres://app:pw@db/app",
	"REDIS_URL=redis://:pw@cache",
	"https_proxy=http://me:pw@proxy:3128",
	"PIP_EXTRA_INDEX_URL=https://a.example/simple https://t0ken@b.example/simple",
	"JDBC=jdbc:postgresql://db/app?user=a&password=b",
	"ANYTHING=ghp_0123456789abcdefghij",
};

static const char *const plain[] = {
	"PWD=/home/me",
	"OLDPWD=/",
	"PATH=/usr/bin",
	"GIT_AUTHOR_NAME=Me",
	"XAUTHORITY=/x",
	"GIT_CONFIG_KEY_0=user.name",
	"TOKENIZERS_PARALLELISM=false",
	"KEYBOARD=us",
	"MONKEY=1",
	"AWS_REGION=eu-west-1",
	"LANG=sk-SK",
	"https_proxy=http://proxy:3128",
	"ORIGIN=ssh://git@forge.example/app",
	"REGISTRY=https://registry.example/@scope/name",
	"NO_VALUE",
	"=",
};

TEST_ROWS(a_secret_is_recognised, COUNT(secret))
{
	ck_assert_msg(credential_variable(secret[_i]), "%s", secret[_i]);
}

TEST_ROWS(an_ordinary_variable_is_not, COUNT(plain))
{
	ck_assert_msg(!credential_variable(plain[_i]), "%s", plain[_i]);
}
