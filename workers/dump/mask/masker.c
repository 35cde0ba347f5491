#include "workers/dump/mask/masker.h"

static void free_buffers(void *masker)
{
	struct masker *m = masker;

	buf_free(&m->number_cuts);
	buf_free(&m->day_cuts);
	buf_free(&m->pieces);
	buf_free(&m->shape);
}

struct masker *masker_new(struct task *t, const struct secret *key, bool is_unicode)
{
	/* The limits of the integer types, and those of latitudes and longitudes. */
	static const char *const limits[][2] = {
		{ "-9223372036854775808", "9223372036854775807" },
		{ "-2147483648", "2147483647" },
		{ "-32768", "32767" },
		{ "-180", "180" },
		{ "-90", "90" },
	};
	struct masker *m = task_alloc(t, 1, sizeof(*m));

	*m = (struct masker){ cipher_new(t, key), words_new(t), is_unicode, task_object(t),
			      .constants = task_object(t) };
	task_own(t, m, free_buffers);
	masker_reserve_words(m, "http https www com net org", false);
	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		masker_cut_numbers(m, limits[i][0], CUT_BELOW);
		masker_cut_numbers(m, limits[i][1], CUT_ABOVE);
	}
	return m;
}
