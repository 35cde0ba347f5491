#include "workers/dump/mask/personal.h"

#include <ctype.h>
#include <string.h>

#include "ipc/base/text.h"

#define OF(family) (1U << FAMILY_##family)

/*
 * A term counts where it is one or more whole words of the name, with or without what parts them.
 * With a * it may also be part of a word.
 */
/* clang-format off */
static const struct {
	unsigned families;
	const char *terms;
} lists[] = {
	{ OF(DATE) | OF(TIME) | OF(NUMBER),
	  "*birth born dob yob bday death died deceased" },
	{ OF(NUMBER),
	  "*phone mobile cell tel fax msisdn whatsapp imei ip ipaddress ipv "
	  "ssn sin nin nino tin cpf aadhaar *socialsecurity *passport nationalid taxid taxnumber "
	  "idnumber idcard licensenumber licencenumber insurancenumber nhsnumber mrn "
	  "*cardnumber cardno *creditcard ccnumber pan cvv cvc iban accountnumber accountno *bankaccount "
	  "routingnumber sortcode pin otp passcode password secret verificationcode "
	  "*salary salaries wage wages income compensation payrate hourlyrate grosspay netpay networth "
	  "creditscore *latitude *longitude lat lon lng long gps zip zipcode postcode postal postalcode "
	  "age bmi" },
	{ OF(UUID),
	  "*token *secret *password apikey accesskey sessionkey resetkey licensekey resetcode "
	  "invitecode nationalid" },
	{ OF(LABEL) | OF(NUMBER) | OF(BOOLEAN),
	  "gender sex sexuality sexualorientation ethnicity ethnic race religion nationality marital "
	  "diagnosis disability bloodtype bloodgroup pregnant pregnancy hiv" },
};
/* clang-format on */

/* Writes a name's letters in lower case, and a '^' in `starts` for each that begins a word. */
static void split(const char *name, struct buf *letters, struct buf *starts)
{
	for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
		const bool begins = letters->len == 0 || !isalpha(c[-1]) ||
				    (isupper(*c) && (islower(c[-1]) || islower(c[1])));

		if (!isalpha(*c))
			continue;
		buf_add_char(letters, (char)tolower(*c));
		buf_add_char(starts, begins ? '^' : ' ');
	}
	buf_add_char(starts, '^');
}

/* Whether the name ends with that word. */
static bool ends_with(const struct buf *letters, const struct buf *starts, const char *word)
{
	const size_t at = letters->len - strlen(word);

	return letters->len > strlen(word) && starts->data[at] == '^' &&
	       text_equal(letters->data + at, word);
}

bool personal_name(const char *column, enum family family)
{
	AUTO_BUF struct buf letters = { 0 };
	AUTO_BUF struct buf starts = { 0 };

	split(column, &letters, &starts);
	/* phone_id and phone_count are no phone numbers, but tax_id is a term by itself. */
	const bool is_about =
		ends_with(&letters, &starts, "id") || ends_with(&letters, &starts, "count");

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (const char *term = lists[i].terms; lists[i].families >> family & 1 && *term;) {
			const bool anywhere = *term == '*';
			const size_t len = strcspn(term += anywhere, " ");

			for (size_t at = 0; at + len <= letters.len; at++)
				if (memcmp(buf_str(&letters) + at, term, len) == 0 &&
				    (anywhere ||
				     (starts.data[at] == '^' && starts.data[at + len] == '^')) &&
				    (!is_about || at + len == letters.len))
					return true;
			term += len + (term[len] == ' ');
		}
	return false;
}
