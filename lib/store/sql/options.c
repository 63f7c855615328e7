/* Loading, saving and folding options. */
#include "store/sql/database.h"

#include "base/error.h"

#include <stdlib.h>

struct loading {
    wpcron_option option;
    bool failed;
};

static void add_part(void *context, const struct row *row)
{
    struct loading *loading = context;
    wpcron_option *option = &loading->option;
    char *bytes = loading->failed ? NULL : realloc(option->bytes, option->size + row->bytes.size + 1);

    if (!bytes) {
        loading->failed = true;
        return;
    }
    if (row->bytes.size)
        memcpy(bytes + option->size, row->bytes.bytes, row->bytes.size);
    *option = (wpcron_option){bytes, option->size + row->bytes.size, (uint64_t)row->revision};
}

int sql_get_option(void *data, const char *name, wpcron_option *option)
{
    struct session *session = data;
    struct loading loading = {0};
    struct batch batch = {{SQL_LOAD}, .values = {.name = name}, .take = add_part, .context = &loading};
    int result = sql_query(session, &batch);

    if (result == 0 && loading.failed)
        result = fail_memory();
    if (result != 0) {
        free(loading.option.bytes);
        return result;
    }
    if (strcmp(name, session->name) == 0) { /* the handle starts afresh */
        sql_see(session, 0, 0);
        buffer_free(&session->peeked);
    }
    *option = loading.option;
    return 0;
}

/* Begins a transaction that keeps the option's other savers out, and finds its revision. Gives no slot on failure. */
static int begin_saving(struct session *session, const char *name, struct slot **slot, struct row *present)
{
    bool begun = false;
    int result = sql_take_to_write(session, slot, &begun);

    if (result != 0)
        return result;
    struct batch fresh = {{SQL_BEGIN, SQL_LOCK_OPTION, SQL_REVISION}, .values = {.name = name}};
    struct batch locked = {{SQL_LOCK_OPTION, SQL_REVISION}, .values = {.name = name}};
    struct batch *batch = begun ? &locked : &fresh;
    batch->take = sql_take_row;
    batch->context = present;
    result = sql_run(session, *slot, batch);
    return result == 0 ? 0 : sql_give(session, *slot, result);
}

static int replace(const struct session *session, struct slot *slot, struct values values)
{
    struct batch removal = {{SQL_REMOVE}, .values = {.name = values.name}, .slow = true};
    int result = sql_run(session, slot, &removal);

    values.part = sql_first_part(values.bytes.size);
    return result == 0 && values.bytes.bytes ? sql_write_parts(session, slot, SQL_SAVE_PART, values) : result;
}

int sql_update_option(void *data, const char *name, const char *bytes, size_t size, uint64_t expected,
                      uint64_t revision)
{
    struct values values = {.name = name, .revision = (int64_t)revision, .bytes = {bytes, size}};
    struct slot *slot = NULL;
    struct row present = {0};
    int result = begin_saving(data, name, &slot, &present);

    if (result != 0)
        return result;
    return sql_finish(data, slot,
                      (uint64_t)present.revision == expected ? replace(data, slot, values) : WPCRON_STORE_CONFLICT);
}

/* Drops the records that the fold before this one covered. Those since stay, which spares a handle that lags a little
 * from loading everything again, and at most doubles the journal. A fold past the head drops all, and leaves a row
 * without a record as the head. */
static int trim(const struct session *session, struct slot *slot, struct values folded, int64_t folded_before)
{
    struct row head = {0};
    struct batch look = {{SQL_HEAD}, .values = {.name = folded.name}, .take = sql_take_row, .context = &head};
    struct batch drop = {{SQL_TRIM}, .values = {.name = folded.name, .revision = folded_before}, .slow = true};
    int result = sql_run(session, slot, &look);

    if (result != 0)
        return result;
    if (folded.revision > head.revision)
        drop = (struct batch){
            {SQL_LOCK_JOURNAL, SQL_APPEND_PART, SQL_TRIM},
            .values = {.name = folded.name, .revision = folded.revision, .stamp = sql_stamp(folded.bytes)},
            .slow = true,
        };
    return sql_run(session, slot, &drop);
}

/* A state that rests on commits which the database has lost must not replace what was written since. The session
 * may have gone on while the document was written; then its latest record vouches for those before. */
static int fold_unless_lost(const struct session *session, struct slot *slot, struct values values, int64_t before)
{
    pthread_mutex_lock(&session->database->mutex);
    int64_t seen = session->seen_revision;
    int64_t known = seen >= values.revision ? session->seen_stamp : 0;
    pthread_mutex_unlock(&session->database->mutex);

    struct row stored = {0};
    struct batch look = {
        {SQL_STAMP}, .values = {.name = values.name, .revision = seen}, .take = sql_take_row, .context = &stored};
    int result = known ? sql_run(session, slot, &look) : 0;

    if (result != 0 || stored.stamp != known)
        return result;
    result = replace(session, slot, values);
    return result == 0 ? trim(session, slot, values, before) : result;
}

int sql_fold(void *data, const char *name, uint64_t revision, const char *bytes, size_t size)
{
    struct values values = {.name = name, .revision = (int64_t)revision, .bytes = {bytes, size}};
    struct slot *slot = NULL;
    struct row present = {0};
    int result = begin_saving(data, name, &slot, &present);

    if (result != 0)
        return result;
    if (present.revision <= values.revision)
        result = fold_unless_lost(data, slot, values, present.revision);
    return sql_finish(data, slot, result);
}
