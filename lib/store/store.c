#include <wpcron/store.h>

void wpcron_free_store(wpcron_store *store)
{
    if (!store)
        return;
    if (store->destroy)
        store->destroy(store->data);
    *store = (wpcron_store){0};
}
