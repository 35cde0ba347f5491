/* The installer: one short-lived process that installs one Postgres major. */
#ifndef SUPERVISOR_INSTALL_INSTALL_H
#define SUPERVISOR_INSTALL_INSTALL_H

/* Major 0 is whichever the system offers. */
int install_main(int admin, unsigned major);

#endif
