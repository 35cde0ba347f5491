#include "supervisor/setup/inspect.h"

int inspect_main(int front)
{
	return front;
}
