/* For tests of the SQL stores: their callbacks without a handle, and their tables from outside. */
#ifndef SQL_SUPPORT_USER_H
#define SQL_SUPPORT_USER_H

#include "support/site.h"

/* Runs SQL on the site's database, as its host might; the number in the first field. Each backend defines it. */
int64_t run_sql(const struct site *site, const char *sql);
/* Another table on the same database. Each backend defines it. */
int make_store(const struct site *site, wpcron_store *store, const char *prefix);

void assert_conforms(const wpcron_store *store);

struct user {
    const wpcron_store *store;
    wpcron_session session;
};

struct user open_user(const wpcron_store *store, const char *name, int64_t busy_ms);
void close_user(const struct user *user);
int append_as(const struct user *user, uint64_t revision, const char *record);
int fold_as(const struct user *user, uint64_t revision, const char *value);
int lock_as(const struct user *user);
void unlock_as(const struct user *user);
/* Kept: the records as "1:a 2:b ", or "gap", or the error's name. */
const char *read_as(const struct user *user, uint64_t after);
/* Kept: the option's value, or NULL. */
const char *load_as(const struct user *user);

#endif
