/* The admin worker's entry points. Each is called in a fresh child and returns its exit status. */
#ifndef WORKERS_ADMIN_MAIN_H
#define WORKERS_ADMIN_MAIN_H

/* Serves the front's requests until the front and all its SQL workers have gone. */
int admin_main(int front, int control, int sealed);
/* Replies whether any source has allowWrites, and ends. It reads no request. */
int admin_settings_main(int front, int sealed);
/* Refills pool number `pool`, which is below MAX_POOLS, reclaims sandboxes, and ends. */
int admin_refill_main(int sealed, int launcher, unsigned pool);

#endif
