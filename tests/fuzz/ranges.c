/* libFuzzer target: a pattern gives plain names within the limits, or an error and none. */
#include "hosts/ranges.h"
#include "hosts/hosts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    char *rest = text;
    const char *pattern = ranges_next(&rest);
    struct strv names = {0};
    bool accepted = pattern && ranges_expand(&names, pattern, "list", NULL) == MPIBOOT_OK;
    if (accepted != (names.count > 0) || names.count > MAX_HOSTS)
        abort();
    for (size_t i = 0; i < names.count; i++)
        if (strlen(names.items[i]) > MAX_HOST_NAME || strpbrk(names.items[i], "[]"))
            abort();
    strv_free(&names);
    free(text);
    return 0;
}
