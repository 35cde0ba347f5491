#include "ipc/remit.h"

struct remit remit;
