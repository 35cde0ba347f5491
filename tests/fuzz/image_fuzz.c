/* An image's major is one that its name spells, and does not depend on how Compose wraps it. */
#include "tests/fuzz/fuzz.h"

#include "workers/repo/image.h"

void fuzz(struct task *t, struct input *in)
{
	const char *image = input_text(t, in);
	const unsigned major = image_major(image);

	CHECK(major < 1000);
	if (strpbrk(image, "${}") || strlen(image) > 400)
		return;
	CHECK(major == 0 || strstr(image, task_printf(t, "%u", major)));
	CHECK(image_major(task_printf(t, "${IMAGE:-%s}", image)) == major);
	CHECK(image_major(task_printf(t, "%s@sha256:17", image)) == major);
	CHECK(image_major(task_printf(t, "redis:%s", image)) == 0 || strchr(image, '/'));
}
