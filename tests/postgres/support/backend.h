/* The server that the sites of a program share. Each site begins with an empty schema. */
#ifndef POSTGRES_SUPPORT_BACKEND_H
#define POSTGRES_SUPPORT_BACKEND_H

#include "cluster.h"

#include "sql/support/user.h"

#include <wpcron/postgres.h>

extern struct cluster cluster;

/* Kept: the connection string for another socket in the cluster's directory. */
const char *conninfo_at(int port);

#endif
