/* The wpcron program: the commands of wpcron_cli() on whichever store the user names. */
#include "admin/cli/cli.h"
#include "admin/web/serve.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>

typedef int store_maker(wpcron_store *store, const char *location, const char *prefix);

/* Loaded on need: libpq and what it brings take longer to load than a command on a file store takes to run. */
static int make_sql_store(wpcron_store *store, const char *engine, const char *location)
{
    char name[64];
    store_maker *make = NULL;

    snprintf(name, sizeof name, "libwpcron-%s.so.%.*s", engine, (int)strcspn(WPCRON_VERSION, "."), WPCRON_VERSION);
    void *library = dlopen(name, RTLD_NOW | RTLD_NODELETE);

    snprintf(name, sizeof name, "wpcron_%s_store", engine);
    void *symbol = library ? dlsym(library, name) : NULL;
    int result = 0;

    memcpy((void *)&make, (const void *)&symbol, sizeof make);
    if (make)
        result = make(store, location, NULL);
    else
        result = wpcron_fail(WPCRON_STORE_FAILED, "this store needs libwpcron-%s: %s", engine, dlerror());
    if (library)
        dlclose(library);
    return result;
}

static bool begins_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static int make_store(wpcron_store *store, const char *location)
{
    size_t scheme = 0;

    if (begins_with(location, "sqlite:"))
        return make_sql_store(store, "sqlite", location + strlen("sqlite:"));
    if (begins_with(location, "postgresql://") || begins_with(location, "postgres://"))
        return make_sql_store(store, "postgres", location);
    while (isalnum((unsigned char)location[scheme]))
        scheme++;
    if (begins_with(location + scheme, "://"))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT,
                           "there is no %.*s store; give a directory, sqlite:FILE or a postgresql:// URI", (int)scheme,
                           location);
    return wpcron_file_store(store, location, 0);
}

int main(int argc, char **argv)
{
    const struct cli_program program = {
        .make_store = make_store,
#ifdef WPCRON_HAVE_MICROHTTPD
        .serve = web_serve,
#endif
    };

    return cli_main(&program, argc, argv);
}
