#include "workers/workers.h"

int exec_main(int front, int admin, bool inherit)
{
	return front + admin + inherit;
}
