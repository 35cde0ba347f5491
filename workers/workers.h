/* The workers' entry points. Each is called in a fresh child, and returns its exit status. */
#ifndef WORKERS_WORKERS_H
#define WORKERS_WORKERS_H

int admin_main(int front, int control, int sealed);
int sql_main(int front, int admin);

#endif
