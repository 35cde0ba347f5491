/* The configuration file's say on telemetry, learnt without seeing the file's admin URLs. */
#ifndef WORKERS_NET_CONSENT_H
#define WORKERS_NET_CONSENT_H

/* The number of profiles; 0 if the file opts out or cannot be read. Forks, so call it unconfined.
 */
unsigned consent_count_profiles(int sealed);

#endif
