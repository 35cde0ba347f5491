/* The inspect worker: looks, for doctor, at what the front may not. */
#ifndef SUPERVISOR_SETUP_INSPECT_H
#define SUPERVISOR_SETUP_INSPECT_H

int inspect_main(int front);

#endif
