/* The cluster helper: takes the cluster's uid, then serves one struct cluster_request. */
#ifndef SUPERVISOR_CLUSTER_HELPER_H
#define SUPERVISOR_CLUSTER_HELPER_H

/* `cluster` is as in struct control_request. */
int cluster_helper_main(int admin, unsigned cluster);

#endif
