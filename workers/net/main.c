#include "workers/workers.h"

int net_main(int front)
{
	return front;
}
