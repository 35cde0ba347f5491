#include "workers/workers.h"

int repo_main(int front)
{
	return front;
}
