/* The wpcron program: the commands of wpcron_cli() on whichever store the user names. */
#include "admin/cli/cli.h"
#include "admin/web/serve.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>

typedef void any_function(void);
typedef int store_maker(wpcron_store *store, const char *location, const char *prefix);
typedef int server(wpcron *cron, const struct serve_options *options);

/* A function of libwpcron-PART, or NULL with the error's sentence set. Parts are loaded on need, and for good: libpq
 * and libmicrohttpd, with what they bring, take longer to load than a command on a file store takes to run. */
static any_function *load(const char *part, const char *name)
{
    char file[64];
    any_function *function = NULL;

    snprintf(file, sizeof file, "libwpcron-%s.so.%.*s", part, (int)strcspn(WPCRON_VERSION, "."), WPCRON_VERSION);
    void *library = dlopen(file, RTLD_NOW | RTLD_NODELETE);
    void *symbol = library ? dlsym(library, name) : NULL;

    if (!symbol)
        wpcron_fail(WPCRON_SYSTEM_FAILED, "this needs libwpcron-%s, an optional part: %s", part, dlerror());
    if (library)
        dlclose(library);
    memcpy((void *)&function, (const void *)&symbol, sizeof function);
    return function;
}

static int make_sql_store(wpcron_store *store, any_function *make, const char *location)
{
    return make ? ((store_maker *)make)(store, location, NULL) : WPCRON_SYSTEM_FAILED;
}

static bool begins_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static int make_store(wpcron_store *store, const char *location)
{
    size_t scheme = 0;

    if (begins_with(location, "sqlite:"))
        return make_sql_store(store, load("sqlite", "wpcron_sqlite_store"), location + strlen("sqlite:"));
    if (begins_with(location, "postgresql://") || begins_with(location, "postgres://"))
        return make_sql_store(store, load("postgres", "wpcron_postgres_store"), location);
    while (isalnum((unsigned char)location[scheme]))
        scheme++;
    if (begins_with(location + scheme, "://"))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT,
                           "there is no %.*s store; give a directory, sqlite:FILE or a postgresql:// URI", (int)scheme,
                           location);
    return wpcron_file_store(store, location, 0);
}

static int serve(wpcron *cron, const struct serve_options *options)
{
    any_function *function = load("serve", "web_serve");

    return function ? ((server *)function)(cron, options) : WPCRON_SYSTEM_FAILED;
}

int main(int argc, char **argv)
{
    return cli_main(&(struct cli_program){make_store, serve}, argc, argv);
}
