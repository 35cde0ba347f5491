#include "ipc/args/template.h"

#include <string.h>

#include "ipc/args/schema.h"
#include "ipc/base/text.h"

const char *template_id_check(struct task *t, const char *given)
{
	const char *id = text_trim(task_strdup(t, given)), *at = strchr(id, '@');

	if (!at || strspn(at + 1, DIGITS "abcdef") != TEMPLATE_HASH_DIGITS ||
	    at[1 + TEMPLATE_HASH_DIGITS])
		return artifact_name(t, id);
	const char *name = artifact_name(t, template_id_name(t, id));

	return name ? task_printf(t, "%s%s", name, at) : NULL;
}

bool template_id_is_built(const char *id)
{
	return strchr(id, '@') != NULL;
}

const char *template_id_name(struct task *t, const char *id)
{
	return task_printf(t, "%.*s", (int)strcspn(id, "@"), id);
}

void template_id_put(struct task *t, json_object *object, const char *id)
{
	put_string(object, "templateName", template_id_name(t, id));
	if (template_id_is_built(id))
		put_string(object, "templateId", id);
}
