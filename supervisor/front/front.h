/* The front's entry point. Called in a fresh child; returns the program's exit status. */
#ifndef SUPERVISOR_FRONT_FRONT_H
#define SUPERVISOR_FRONT_FRONT_H

int front_main(int argc, char **argv, int control);

#endif
