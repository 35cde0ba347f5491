#include "supervisor/install/install.h"

int install_main(int admin, unsigned major)
{
	return admin + (int)major;
}
