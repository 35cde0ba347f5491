#include "supervisor/front/command.h"

const struct command command_uninstall = {
	.name = "uninstall",
	.help = "TO BE WRITTEN.",
	.params = &(const struct params){ (const struct param[]){ { 0 } }, 1 },
};
