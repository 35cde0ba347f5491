/* Making and storing role passwords. docs/internals/architecture.md gives the stored formats. */
#ifndef WORKERS_ADMIN_CORE_PASSWORD_H
#define WORKERS_ADMIN_CORE_PASSWORD_H

#include "ipc/base/task.h"

enum {
	/* PBKDF2 rounds for a password that a person may have chosen; pgjdbc accepts no fewer. */
	ROUNDS_USUAL = 4096,
	/* PBKDF2 rounds for 256 random bits, which no stretching makes harder to guess. */
	ROUNDS_RANDOM = 1,
};

/* The keys with which one server's stored passwords are encrypted. */
struct keyring {
	const struct secret *admin_password;
	const struct secret *admin_url; /* the key of v1 values comes from this */
	unsigned rounds;		/* for new values */
	unsigned key_rounds;		/* of the key below; 0 until one is derived */
	unsigned char key[32];
};

/* The task owns every result. */
const struct secret *password_new(struct task *t) NEVER_NULL;
/*
 * Returns a SCRAM verifier, so that the password itself reaches neither the server nor its log. Its
 * salt is a hash of the password, which must therefore be random, never one that a person chose.
 */
const char *password_verifier(struct task *t, const struct secret *password,
			      unsigned rounds) NEVER_NULL;
/* Returns that salt in base64. It tells, without stretching, that a verifier is still ours. */
const char *password_salt(struct task *t, const struct secret *password) NEVER_NULL;
/* Returns the v2 form in which a sandbox's password is stored. It is bound to `database_id`. */
const char *password_encrypt(struct task *t, struct keyring *keys, const char *database_id,
			     const struct secret *password) NEVER_NULL;
/* Returns an HMAC of `text`, which reveals no more of the key than a stored value does. */
const char *password_key_tag(struct task *t, struct keyring *keys, const char *text) NEVER_NULL;
/* Returns a password that follows from the key and `purpose`, and reveals neither. */
const struct secret *password_derive(struct task *t, struct keyring *keys,
				     const char *purpose) NEVER_NULL;
/* Decrypts a stored password. Returns NULL, with no error, if the key, id or value is wrong. */
const struct secret *password_decrypt(struct task *t, struct keyring *keys, const char *database_id,
				      const char *stored);
/* Whether `stored` is an unencrypted password, as early releases stored them. */
bool password_is_plain(const char *stored);

#endif
