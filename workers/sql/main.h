/* The entry points of the SQL worker and the observer. Each is called in a fresh child. */
#ifndef WORKERS_SQL_MAIN_H
#define WORKERS_SQL_MAIN_H

int sql_main(int front, int admin);
int observer_main(int front, int admin);

#endif
