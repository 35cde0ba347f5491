/* The reference of tools, commands and error codes, in Markdown. */
#include "ipc/base/text.h"
#include "supervisor/front/cli/help/help.h"
#include "supervisor/front/mcp/catalog.h"
#include "supervisor/front/tools/background.h"
#include "supervisor/front/tools/tool_groups.h"
#include "supervisor/front/tools/tools.h"

static void print_params(struct task *t, const struct params *params)
{
	if (params->rows->key)
		console_print("\n| Input | Flag | Type | Meaning |\n|---|---|---|---|\n");
	for (const struct param *p = params->rows; p->key; p++) {
		const char *flag = flags_spell(t, p->key);
		AUTO_BUF struct buf help = { 0 };

		catalog_add_help(&help, p);
		console_print("| `%s` | `--%s`%s%s | %s%s | %s |\n", p->key, flag,
			      p->from_file   ? task_printf(t, ", `--%s-file`", flag)
			      : p->file_flag ? task_printf(t, ", `--%s`", p->file_flag)
					     : "",
			      p->item_flag && !text_equal(p->item_flag, flag)
				      ? task_printf(t, ", `--%s`", p->item_flag)
				      : "",
			      catalog_type(p), p->required ? ", required" : "", buf_str(&help));
	}
}

void reference_print(struct task *t, const struct command *const *commands)
{
	console_print("# Tools, commands and error codes\n\n"
		      "Written by `make docs` from the tables that declare each tool. "
		      "[interface.md](interface.md) explains\nthe envelope, the flags that all "
		      "share, and the groups.\n\n"
		      "## Tools\n");
	for (const struct tool *const *tool = tools; *tool; tool++) {
		console_print("\n### %s\n\n%s\n", (*tool)->name, (*tool)->help);
		console_print("\nGroup: `%s`%s.\n", tool_group_name(*tool),
			      (*tool)->group != GROUP_CORE && tool_is_in_group(*tool, "core")
				      ? ", `core`"
				      : "");
		print_params(t, tool_params(*tool));
		console_print("\nResult: %s\n", (*tool)->result);
	}
	console_print("\n## Other commands\n");
	for (const struct command *const *command = commands; *command; command++) {
		console_print("\n### %s\n\n%s\n", (*command)->name, (*command)->help);
		print_params(t, (*command)->params);
	}
	console_print("\n## Error codes\n\n| Code | Category | Meaning |\n|---|---|---|\n");
	for (enum error_code code = E_NONE + 1; code < E_COUNT; code++)
		console_print("| `%s` | `%s` | %s |\n", error_kinds[code].code,
			      error_kinds[code].category, error_kinds[code].meaning);
}
