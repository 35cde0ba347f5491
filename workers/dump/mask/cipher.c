#include "workers/dump/mask/cipher.h"

#include <openssl/evp.h>
#include <string.h>

enum {
	ROUNDS = 10, /* as in NIST's FF1 */
	BLOCK = 16
};

struct cipher {
	EVP_CIPHER_CTX *aes;
};

static void free_context(void *context)
{
	EVP_CIPHER_CTX_free(context);
}

struct cipher *cipher_new(struct task *t, const struct secret *key)
{
	struct cipher *cipher = task_alloc(t, 1, sizeof(*cipher));
	unsigned char digest[EVP_MAX_MD_SIZE];

	cipher->aes = task_own(t, EVP_CIPHER_CTX_new(), free_context);
	if (!cipher->aes ||
	    !EVP_Digest(secret_reveal(key), secret_len(key), digest, NULL, EVP_sha256(), NULL) ||
	    !EVP_EncryptInit_ex(cipher->aes, EVP_aes_256_ecb(), NULL, digest, NULL))
		die("OpenSSL has no AES");
	explicit_bzero(digest, sizeof(digest));
	return cipher;
}

static void encrypt_block(const struct cipher *cipher, uint64_t block[2])
{
	if (EVP_Cipher(cipher->aes, (unsigned char *)block, (unsigned char *)block, BLOCK) <= 0)
		die("AES failed");
}

/* CBC-MAC, with the length in the first block so that no input is a prefix of another. */
struct tweak cipher_tweak(const struct cipher *cipher, char purpose, const void *data, size_t len)
{
	struct tweak tweak = { cipher, { (unsigned char)purpose, len } };

	encrypt_block(cipher, tweak.halves);
	for (size_t at = 0; at < len; at += BLOCK) {
		uint64_t next[2] = { 0, 0 };

		memcpy(next, (const char *)data + at, len - at < BLOCK ? len - at : BLOCK);
		tweak.halves[0] ^= next[0];
		tweak.halves[1] ^= next[1];
		encrypt_block(cipher, tweak.halves);
	}
	return tweak;
}

static uint64_t scale(uint64_t random, uint64_t size)
{
	return (uint64_t)((uint128)random * size >> 64);
}

/* A Feistel network whose halves are counted modulo `sizes`. It walks until it is below `size`. */
static uint128 feistel(const struct tweak *tweak, uint128 number, uint128 size, bool inverse)
{
	unsigned bits = 1;

	while (size >> (2 * bits + 1) > 0)
		bits++;
	const uint64_t sizes[2] = { (uint64_t)1 << bits, (uint64_t)((size - 1) >> bits) + 1 };

	do {
		uint64_t halves[2] = { (uint64_t)number & (sizes[0] - 1),
				       (uint64_t)(number >> bits) };

		for (unsigned i = 0; i < ROUNDS; i++) {
			const unsigned round = inverse ? ROUNDS - 1 - i : i, side = round % 2;
			uint64_t block[2] = { tweak->halves[0] ^ halves[!side],
					      tweak->halves[1] ^ (round + 1) };

			encrypt_block(tweak->cipher, block);
			const uint64_t step = scale(block[0], sizes[side]);

			halves[side] += inverse ? sizes[side] - step : step;
			halves[side] -= halves[side] >= sizes[side] ? sizes[side] : 0;
		}
		number = (uint128)halves[1] << bits | halves[0];
	} while (number >= size);
	return number;
}

uint128 cipher_permute(const struct tweak *tweak, uint128 number, uint128 size)
{
	if (size < 2)
		return number;
	const uint128 place = feistel(tweak, number, size, false);

	/* Of two values, always giving the other one would need no key to undo. */
	if (size == 2 || size > UINT32_MAX)
		return place;
	/* The numbers stand in a secret ring, and each is replaced by its neighbour. */
	return feistel(tweak, place + 1 == size ? 0 : place + 1, size, true);
}

uint64_t cipher_draw(struct tweak *tweak, uint64_t size)
{
	if (tweak->drawn++ % 2)
		return scale(tweak->spare, size);
	uint64_t block[2] = { tweak->halves[0] ^ tweak->drawn, tweak->halves[1] };

	encrypt_block(tweak->cipher, block);
	tweak->spare = block[1];
	return scale(block[0], size);
}
