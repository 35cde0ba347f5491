#include "workers/admin/core/password.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/random.h"
#include "ipc/base/text.h"

enum {
	KEY_SIZE = 32,
	NONCE_SIZE = 12,
	SALT_SIZE = 16,
	TAG_SIZE = 16,
	MAX_ROUNDS = 1000000,
	MAX_STORED_LEN = 1024,
};

static const char label_v1[] = "pgsandbox sandbox role password v1";
static const char label_v2[] = "pgsandbox sandbox role password v2";
static const char label_salt[] = "pgsandbox SCRAM salt";

static void must(bool worked)
{
	if (!worked)
		die("OpenSSL failed");
}

const struct secret *password_new(struct task *t)
{
	AUTO_BUF struct buf hex = { .wipe = true };
	unsigned char bytes[32];

	random_bytes(bytes, sizeof(bytes));
	buf_add_hex(&hex, bytes, sizeof(bytes));
	explicit_bzero(bytes, sizeof(bytes));
	return task_own_secret(t, secret_new(hex.data, hex.len));
}

static char *base64(struct task *t, const unsigned char *bytes, size_t len)
{
	unsigned char *text = task_alloc(t, len / 3 + 2, 4);

	EVP_EncodeBlock(text, bytes, (int)len);
	return (char *)text;
}

static void translate(char *text, const char from[2], const char to[2])
{
	for (; (text = strpbrk(text, from)); text++)
		*text = to[*text == from[1]];
}

static const char *base64url(struct task *t, const unsigned char *bytes, size_t len)
{
	char *text = base64(t, bytes, len);

	translate(text, "+/", "-_");
	text[strcspn(text, "=")] = '\0';
	return text;
}

static unsigned char *from_base64url(struct task *t, const char *text, size_t *len)
{
	const size_t text_len = strlen(text), padding = (4 - text_len % 4) % 4;
	char *padded = task_printf(t, "%s%.*s", text, (int)padding, "===");
	unsigned char *bytes = task_alloc(t, text_len + 4, 1);

	translate(padded, "-_", "+/");
	const int got = EVP_DecodeBlock(bytes, (unsigned char *)padded, (int)(text_len + padding));

	*len = got > (int)padding ? (size_t)got - padding : 0;
	return bytes;
}

static void stretch(const struct secret *password, const void *salt, size_t salt_len,
		    unsigned rounds, unsigned char key[KEY_SIZE])
{
	must(PKCS5_PBKDF2_HMAC(secret_reveal(password), (int)secret_len(password), salt,
			       (int)salt_len, (int)rounds, EVP_sha256(), KEY_SIZE, key) == 1);
}

static void sign(const unsigned char key[KEY_SIZE], const char *text, unsigned char out[KEY_SIZE])
{
	must(HMAC(EVP_sha256(), key, KEY_SIZE, (const unsigned char *)text, strlen(text), out,
		  NULL));
}

static void make_salt(const struct secret *password, unsigned char salt[KEY_SIZE])
{
	stretch(password, label_salt, strlen(label_salt), ROUNDS_RANDOM, salt);
}

const char *password_salt(struct task *t, const struct secret *password)
{
	unsigned char salt[KEY_SIZE];

	make_salt(password, salt);
	return base64(t, salt, SALT_SIZE);
}

const char *password_verifier(struct task *t, const struct secret *password, unsigned rounds)
{
	unsigned char salt[KEY_SIZE], salted[KEY_SIZE], client[KEY_SIZE], stored[KEY_SIZE],
		server[KEY_SIZE];

	make_salt(password, salt);
	stretch(password, salt, SALT_SIZE, rounds, salted);
	sign(salted, "Client Key", client);
	sign(salted, "Server Key", server);
	must(SHA256(client, sizeof(client), stored));
	explicit_bzero(salted, sizeof(salted));
	explicit_bzero(client, sizeof(client));
	return task_printf(t, "SCRAM-SHA-256$%u:%s$%s:%s", rounds, base64(t, salt, SALT_SIZE),
			   base64(t, stored, sizeof(stored)), base64(t, server, sizeof(server)));
}

static const unsigned char *key_v2(struct keyring *keys, unsigned rounds)
{
	if (keys->key_rounds != rounds)
		stretch(keys->admin_password, label_v2, strlen(label_v2), rounds, keys->key);
	keys->key_rounds = rounds;
	return keys->key;
}

const char *password_key_tag(struct task *t, struct keyring *keys, const char *text)
{
	unsigned char tag[KEY_SIZE];

	sign(key_v2(keys, keys->rounds), text, tag);
	return base64url(t, tag, TAG_SIZE);
}

const struct secret *password_derive(struct task *t, struct keyring *keys, const char *purpose)
{
	AUTO_BUF struct buf hex = { .wipe = true };
	unsigned char bytes[KEY_SIZE];

	sign(key_v2(keys, keys->rounds), purpose, bytes);
	buf_add_hex(&hex, bytes, sizeof(bytes));
	explicit_bzero(bytes, sizeof(bytes));
	return task_own_secret(t, secret_new(hex.data, hex.len));
}

static void key_v1(const struct keyring *keys, unsigned char key[KEY_SIZE])
{
	AUTO_BUF struct buf input = { .wipe = true };

	buf_add(&input, label_v1, sizeof(label_v1)); /* with its NUL */
	buf_add_str(&input, secret_reveal(keys->admin_url));
	must(SHA256((const unsigned char *)input.data, input.len, key));
}

/* Runs AES-256-GCM over `len` bytes in place. The authentication tag follows those bytes. */
static bool run_cipher(bool encrypt, const unsigned char *key, const unsigned char *nonce,
		       const char *associated, unsigned char *data, size_t len)
{
	EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
	unsigned char *tag = data + len;
	int done = 0;
	const bool worked =
		cipher && EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, key, nonce, encrypt) &&
		EVP_CipherUpdate(cipher, NULL, &done, (const unsigned char *)associated,
				 (int)strlen(associated)) &&
		EVP_CipherUpdate(cipher, data, &done, data, (int)len) &&
		(encrypt || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag)) &&
		EVP_CipherFinal_ex(cipher, tag, &done) &&
		(!encrypt || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, tag));

	EVP_CIPHER_CTX_free(cipher);
	return worked;
}

const char *password_encrypt(struct task *t, struct keyring *keys, const char *database_id,
			     const struct secret *password)
{
	const size_t len = secret_len(password);
	unsigned char nonce[NONCE_SIZE], *data = task_alloc(t, len + TAG_SIZE, 1);

	random_bytes(nonce, sizeof(nonce));
	memcpy(data, secret_reveal(password), len);
	must(run_cipher(true, key_v2(keys, keys->rounds), nonce, database_id, data, len));
	return task_printf(t, "v2:%u:%s:%s", keys->rounds, base64url(t, nonce, sizeof(nonce)),
			   base64url(t, data, len + TAG_SIZE));
}

/* Decrypts NONCE:CIPHERTEXT, given as `rest`. Returns NULL if it does not authenticate. */
static const struct secret *open_value(struct task *t, const unsigned char *key,
				       const char *associated, char *rest)
{
	size_t nonce_len = 0, len = 0;
	const unsigned char *nonce = from_base64url(t, strsep(&rest, ":"), &nonce_len);
	unsigned char *data = from_base64url(t, rest ? rest : "", &len);

	if (nonce_len != NONCE_SIZE || len <= TAG_SIZE)
		return NULL;
	const bool opened = run_cipher(false, key, nonce, associated, data, len - TAG_SIZE);
	struct secret *password = opened ? secret_new(data, len - TAG_SIZE) : NULL;

	explicit_bzero(data, len);
	return task_own_secret(t, password);
}

bool password_is_plain(const char *stored)
{
	const size_t digits = stored[0] == 'v' ? strspn(stored + 1, DIGITS) : 0;

	return stored[0] && (digits == 0 || stored[1 + digits] != ':');
}

const struct secret *password_decrypt(struct task *t, struct keyring *keys, const char *database_id,
				      const char *stored)
{
	if (strlen(stored) > MAX_STORED_LEN)
		return NULL;
	if (password_is_plain(stored))
		return task_own_secret(t, secret_from_str(stored));
	if (text_starts(stored, "v1:")) {
		unsigned char key[KEY_SIZE];

		key_v1(keys, key);
		const struct secret *password = open_value(t, key, "", task_strdup(t, stored + 3));

		explicit_bzero(key, sizeof(key));
		return password;
	}
	char *end = NULL;
	const unsigned long rounds = text_starts(stored, "v2:") ? strtoul(stored + 3, &end, 10) : 0;

	if (rounds < 1 || rounds > MAX_ROUNDS || *end != ':')
		return NULL;
	return open_value(t, key_v2(keys, (unsigned)rounds), database_id, task_strdup(t, end + 1));
}
