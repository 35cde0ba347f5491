/* The lease worker, which reads one command's requests for leases. */
#ifndef WORKERS_LEASE_MAIN_H
#define WORKERS_LEASE_MAIN_H

/* Returns the exit status, once the admin worker has closed its channel. */
int lease_main(int admin);

#endif
