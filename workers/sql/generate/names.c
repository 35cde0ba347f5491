#include "workers/sql/generate/names.h"

#include <ctype.h>
#include <string.h>

#include "ipc/base/text.h"

#define PEOPLE \
	"user customer person people employee author member contact account profile actor staff " \
	"student patient client owner artist admin"
#define MONEY "price amount cost total subtotal fee balance tax revenue salary budget"
#define SENTENCE "#Adjective || ' ' || #noun || 's ' || #verb || ' the ' || #noun || '.'"
#define FULL_NAME "#First || ' ' || #Last || #u"

enum {
	LONG_WORD = 5
};

/* clang-format off */
static const struct {
	const char *name, *words;
} lists[] = {
	{ "first", "amara,bruno,carmen,dmitri,elif,farid,greta,hugo,ines,jonas,keiko,leila,mateo,nadia,"
		   "omar,priya,quinn,rosa,sven,tariq,uma,viktor,wen,yara" },
	{ "last", "abbott,barros,chen,duarte,eriksen,fontaine,gupta,haddad,ito,jansen,kowalski,lindgren,"
		  "moreau,novak,okafor,petrov,reyes,sato,tanner,varga,weber,yilmaz" },
	{ "adjective", "amber,brisk,calm,compact,daily,early,gentle,hollow,level,modern,narrow,plain,"
		       "quiet,rapid,solid,spare,steady,woven" },
	{ "noun", "anchor,basket,bridge,canvas,engine,garden,harbor,kettle,ladder,lantern,market,meadow,"
		  "orchard,parcel,ribbon,signal,ticket,window" },
	{ "verb", "carry,cover,follow,hold,join,mark,pass,reach,replace,shelter" },
	{ "city", "Accra,Bergen,Cusco,Denver,Genoa,Hanoi,Izmir,Leeds,Lyon,Osaka,Perth,Porto,Pune,Quebec" },
	{ "country", "Australia,Brazil,Canada,France,Germany,Ghana,India,Italy,Japan,Norway,Peru,Spain" },
	{ "iso", "AU,BR,CA,DE,ES,FR,GB,IN,IT,JP,NO,US" },
	{ "currency", "AUD,BRL,CAD,CHF,EUR,GBP,INR,JPY,USD" },
	{ "language", "de,en,es,fr,it,ja,pt" },
	{ "zone", "UTC,Europe/Lisbon,Europe/Oslo,America/Denver,America/Lima,Asia/Tokyo" },
	{ "status", "active,pending,done,failed,archived" },
	{ "kind", "basic,standard,premium,custom" },
	{ "role", "member,editor,viewer,admin" },
	{ "media", "image/png,image/jpeg,text/plain,application/pdf" },
};

/* The first rule that fits wins. A rule without columns is its family's default. */
static const struct rule {
	enum family family;
	const char *columns, *template, *tables;
} rules[] = {
	{ FAMILY_TEXT, "email emailaddress mail", "#first || '.' || #last || #n || '@example.com'" },
	{ FAMILY_TEXT, "firstname givenname forename", "#First || #u" },
	{ FAMILY_TEXT, "middlename initial", "chr(65 + #26::int) || #u" },
	{ FAMILY_TEXT, "lastname surname familyname", "#Last || #u" },
	{ FAMILY_TEXT, "username login handle nickname", "#first || '_' || #last || #n" },
	{ FAMILY_TEXT, "fullname displayname realname contactname customername author", FULL_NAME },
	{ FAMILY_TEXT, "filename file", "#noun || '_' || #n || '.pdf'" },
	{ FAMILY_TEXT, "company companyname organization publisher", "#Last || ' ' || #Noun || ' Ltd' || #u" },
	{ FAMILY_TEXT, "host hostname domain", "#noun || #n || '.example.com'" },
	{ FAMILY_TEXT, "url uri website link homepage", "'https://example.com/' || #noun || '/' || #n" },
	{ FAMILY_TEXT, "phone phonenumber telephone mobile fax", "'+1555' || lpad((#v % 10000000)::text, 7, '0')" },
	{ FAMILY_TEXT, "ip ipaddress", "host('10.0.0.1'::inet + #v % 16000000)" },
	{ FAMILY_TEXT, "address street addressline", "1 + #200 || ' ' || #Noun || ' Street' || #u" },
	{ FAMILY_TEXT, "city town", "#city || #u" },
	{ FAMILY_TEXT, "countrycode", "#iso || #u" },
	{ FAMILY_TEXT, "country", "#country || #u" },
	{ FAMILY_TEXT, "zip zipcode postcode postalcode", "(10000 + #v % 90000)::text" },
	{ FAMILY_TEXT, "currency currencycode", "#currency || #u" },
	{ FAMILY_TEXT, "language locale lang languagecode", "#language || #u" },
	{ FAMILY_TEXT, "timezone tz", "#zone || #u" },
	{ FAMILY_TEXT, "contenttype mimetype", "#media || #u" },
	{ FAMILY_TEXT, "color colour", "chr(35) || lpad(to_hex(#v % 16777216), 6, '0')" },
	{ FAMILY_TEXT, "uuid guid", "#uuid::text" },
	{ FAMILY_TEXT, "token hash digest secret password salt checksum sha fingerprint apikey", "#hex" },
	{ FAMILY_TEXT, "id", "left(#hex, 20)" },
	{ FAMILY_TEXT, "slug key", "#adjective || '-' || #noun || '-' || #n" },
	{ FAMILY_TEXT, "path", "'/' || #noun || '/' || #n" },
	{ FAMILY_TEXT, "code sku number reference", "upper(left(#noun, 3)) || 1000 + #n" },
	{ FAMILY_TEXT, "version", "#5 || '.' || #20 || '.' || #v % 1000000" },
	{ FAMILY_TEXT, "status state", "#status || #u" },
	{ FAMILY_TEXT, "type kind category plan tier", "#kind || #u" },
	{ FAMILY_TEXT, "role", "#role || #u" },
	{ FAMILY_TEXT, "description body content comment note message text summary bio reason", SENTENCE " || #u" },
	{ FAMILY_TEXT, "name", FULL_NAME, PEOPLE },
	{ FAMILY_TEXT, "name", "#city || #u", "city cities" },
	{ FAMILY_TEXT, "name", "#country || #u", "country countries" },
	{ FAMILY_TEXT, "name title subject label", "#Adjective || ' ' || #Noun || #u" },
	{ FAMILY_TEXT, NULL, "#noun || #u" },

	{ FAMILY_INTEGER, "id", "1 + #row" },
	{ FAMILY_INTEGER, "cent " MONEY, "100 * (1 + #200) - #2" },
	{ FAMILY_INTEGER, "quantity qty", "1 + #3 * #4" },
	{ FAMILY_INTEGER, "count attempt retries", "#6 * #8" },
	{ FAMILY_INTEGER, "age", "18 + #60" },
	{ FAMILY_INTEGER, "year", "1990 + #35" },
	{ FAMILY_INTEGER, "month", "1 + #12" },
	{ FAMILY_INTEGER, "day", "1 + #28" },
	{ FAMILY_INTEGER, "rating star priority level version", "1 + #5" },
	{ FAMILY_INTEGER, "status state type kind role", "#3" },
	{ FAMILY_INTEGER, "percent percentage score position rank order", "1 + #100" },
	{ FAMILY_INTEGER, "port", "1024 + #9000" },
	{ FAMILY_INTEGER, NULL, "1 + #1000" },

	{ FAMILY_DECIMAL, "latitude lat", "(#1200000 - 550000) * 0.0001" },
	{ FAMILY_DECIMAL, "longitude lon lng", "(#3600000 - 1800000) * 0.0001" },
	{ FAMILY_DECIMAL, "rate ratio fraction probability discount", "(1 + #99) * 0.01" },
	{ FAMILY_DECIMAL, "rating", "(10 + #41) * 0.1" },
	{ FAMILY_DECIMAL, MONEY, "#15 * #20 + 0.99" },
	{ FAMILY_DECIMAL, NULL, "(1 + #9999) * 0.01" },

	{ FAMILY_BOOLEAN, "deleted archived disabled banned locked hidden admin", "#10 = 0" },
	{ FAMILY_BOOLEAN, "active enabled visible verified published", "#10 > 0" },
	{ FAMILY_BOOLEAN, NULL, "#2 = 0" },

	{ FAMILY_DATE, "birth birthday birthdate born dob", "date '1950-01-01' + #18000::int" },
	{ FAMILY_TIMESTAMP, "birth birthday birthdate born dob", "date '1950-01-01' + #18000::int" },
};
/* clang-format on */

static const char *const stage_words[STAGE_COUNT] = {
	[STAGE_CREATED] = "created create creation inserted registered joined",
	[STAGE_STARTED] = "start started begin from since opened issued first in checkin",
	[STAGE_UPDATED] = "updated update modified changed edited last",
	[STAGE_ENDED] =
		("end ended finished completed closed to until due expire expiry expiration "
		 "deleted out checkout"),
};

/* Whether a word starts at this place, in snake_case or camelCase. The end counts as such a place.
 */
static bool at_boundary(const char *name, const char *at)
{
	return at == name || !isalpha((unsigned char)at[0]) || !isalpha((unsigned char)at[-1]) ||
	       (isupper((unsigned char)at[0]) && islower((unsigned char)at[-1]));
}

/* If whole words of the name, from `at`, spell `word` or its plural, returns what follows them. */
static const char *after_word(const char *name, const char *at, const char *word, size_t len)
{
	for (size_t i = 0; i < len; i++, at++) {
		at += i > 0 && *at == '_';
		if (tolower((unsigned char)*at) != word[i])
			return NULL;
	}
	at += *at == 's';
	return at_boundary(name, at) ? at : NULL;
}

/* Where in a name a word may stand, from the place that says most about it to the least. */
enum place {
	AT_END,
	ANYWHERE,
	RUN_TOGETHER, /* with others, as in "jobtitle"; only a long word */
	PLACE_COUNT
};

static bool has_word(const char *name, const char *words, enum place place)
{
	for (size_t len; (len = strcspn(words, " ")) > 0; words += len + (words[len] == ' '))
		for (const char *at = name; *at; at++) {
			const char *end =
				at_boundary(name, at) ? after_word(name, at, words, len) : NULL;

			if (end && (place != AT_END || !end[strspn(end, "_" DIGITS)]))
				return true;
			if (place == RUN_TOGETHER && len >= LONG_WORD && !strchr(name, '_') &&
			    strncmp(at, words, len) == 0)
				return true;
		}
	return false;
}

const char *names_template(enum family family, const char *table, const char *column)
{
	for (enum place place = AT_END; place < PLACE_COUNT; place++)
		for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
			if (rule->family == family &&
			    (rule->columns ? has_word(column, rule->columns, place)
					   : place == RUN_TOGETHER) &&
			    (!rule->tables || has_word(table, rule->tables, AT_END)))
				return rule->template;
	return NULL;
}

const char *names_words(const char *list)
{
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		if (text_equal(lists[i].name, list))
			return lists[i].words;
	return NULL;
}

enum stage names_stage(const char *column)
{
	static const enum stage by_weight[] = { STAGE_CREATED, STAGE_UPDATED, STAGE_ENDED,
						STAGE_STARTED };

	for (size_t i = 0; i < COUNT_OF(by_weight); i++)
		if (has_word(column, stage_words[by_weight[i]], RUN_TOGETHER))
			return by_weight[i];
	return STAGE_OTHER;
}

double names_null_share(const char *column)
{
	return has_word(column, "deleted discarded archived cancelled canceled revoked banned",
			ANYWHERE)
		       ? 0.85
		       : 0.12;
}
