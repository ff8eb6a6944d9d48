#include "mpirun/settings.h"

#include "base/error.h"

#define HINT "--mpi-options takes mpirun's options only; the program goes after --"

/* Other spellings of a meaning. An exclusion and an inclusion are one, as MPI refuses both. */
static const struct {
    const char *meaning;
    const char *spellings;
} synonyms[] = {
    {"np", " n c "},
    {"host", " H hosts hostfile machinefile default-hostfile "},
    {"wdir", " wd "},
    {"bind-to", " bind-to-core bind-to-socket hwloc_base_binding_policy "},
    {"map-by", " bynode byslot bycore N npernode pernode npersocket ppr rankfile rf "
               "rmaps_base_mapping_policy "},
    {"oversubscribe", " nooversubscribe rmaps_base_oversubscribe "},
    {"btl_tcp_if_include", " btl_tcp_if_exclude "},
    {"oob_tcp_if_include", " oob_tcp_if_exclude "},
    {"plm_rsh_agent", " orte_rsh_agent pls_rsh_agent "},
};

static char *meaning_of(const char *name)
{
    size_t len = strlen(name);
    for (size_t i = 0; len && i < COUNT(synonyms); i++)
        for (const char *at = synonyms[i].spellings; (at = strstr(at, name)); at++)
            if (at > synonyms[i].spellings && at[-1] == ' ' && at[len] == ' ')
                return strdup(synonyms[i].meaning);
    return strdup(name);
}

static struct setting *find(const struct settings *settings, bool variable, const char *meaning)
{
    for (size_t i = 0; i < settings->count; i++) {
        struct setting *setting = &settings->items[i];
        if ((setting->kind == SETTING_VARIABLE) == variable && same(setting->meaning, meaning))
            return setting;
    }
    return NULL;
}

void setting_free(struct setting *setting)
{
    free(setting->meaning);
    strv_free(&setting->words);
}

static void drop(struct settings *settings, struct setting *setting)
{
    if (setting) {
        setting_free(setting);
        struct setting *end = settings->items + --settings->count;
        memmove(setting, setting + 1, (size_t)(end - setting) * sizeof *setting);
    }
}

static bool make_room(struct settings *settings)
{
    if (settings->count < settings->cap)
        return true;
    size_t cap = 2 * settings->cap + 32;
    struct setting *items = realloc(settings->items, cap * sizeof *items);
    if (items) {
        settings->items = items;
        settings->cap = cap;
    }
    return items != NULL;
}

/* Takes over what `setting` holds, and works out its meaning. */
static void add(struct settings *settings, struct setting setting)
{
    char *const *words = setting.words.items;
    if (setting.words.failed)
        setting.meaning = NULL;
    else if (setting.kind == SETTING_VARIABLE)
        setting.meaning = strndup(words[1], strcspn(words[1], "="));
    else if (setting.kind == SETTING_PARAMETER)
        setting.meaning = meaning_of(words[1]);
    else
        setting.meaning = meaning_of(words[0] + strspn(words[0], "-"));

    if (!setting.meaning || !make_room(settings)) {
        settings->failed = true;
        setting_free(&setting);
        return;
    }
    struct setting *earlier = find(settings, setting.kind == SETTING_VARIABLE, setting.meaning);
    if (earlier && earlier->from_user && !setting.from_user) {
        setting_free(&setting);
        return;
    }
    drop(settings, earlier);
    settings->items[settings->count++] = setting;
}

void add_option(struct settings *settings, const char *option, const char *value)
{
    struct setting setting = {.kind = SETTING_OPTION};
    strv_add(&setting.words, option);
    if (value)
        strv_add(&setting.words, value);
    add(settings, setting);
}

static void add_with_value(struct settings *settings, struct setting setting, const char *fmt,
                           va_list args)
{
    struct buf value = {0};
    buf_vprintf(&value, fmt, args);
    strv_adopt(&setting.words, buf_take(&value));
    add(settings, setting);
}

void add_parameter(struct settings *settings, const char *name, const char *fmt, ...)
{
    struct setting setting = {.kind = SETTING_PARAMETER};
    strv_add(&setting.words, "-mca");
    strv_add(&setting.words, name);
    va_list args;
    va_start(args, fmt);
    add_with_value(settings, setting, fmt, args);
    va_end(args);
}

void add_variable(struct settings *settings, const char *fmt, ...)
{
    struct setting setting = {.kind = SETTING_VARIABLE};
    strv_add(&setting.words, "-x");
    va_list args;
    va_start(args, fmt);
    add_with_value(settings, setting, fmt, args);
    va_end(args);
}

static enum setting_kind kind_of(const char *option)
{
    const char *name = option + strspn(option, "-");
    if (same(name, "mca") || same(name, "gmca"))
        return SETTING_PARAMETER;
    return same(name, "x") ? SETTING_VARIABLE : SETTING_OPTION;
}

/* How many of the words belong to the setting that begins them; 0 if some are missing. */
static size_t length_of(enum setting_kind kind, char *const *words)
{
    if (kind == SETTING_PARAMETER)
        return words[1] && words[2] ? 3 : 0;
    if (kind == SETTING_VARIABLE)
        return words[1] ? 2 : 0;
    return words[1] && *words[1] != '-' && !same(words[1], ":") ? 2 : 1;
}

int settings_parse(struct settings *settings, char *const *words, mpiboot_error **err)
{
    while (*words) {
        if (**words != '-' || !(*words)[strspn(*words, "-")])
            return fail_invalid(err, HINT, "--mpi-options: '%.*s' is not an option",
                                (int)strcspn(*words, "="), *words);
        struct setting setting = {.kind = kind_of(*words), .from_user = true};
        size_t length = length_of(setting.kind, words);
        if (!length)
            return fail_invalid(err, "write it as -x NAME[=VALUE], or -mca NAME VALUE",
                                "--mpi-options: %s lacks its value", *words);
        while (length--)
            strv_add(&setting.words, *words++);
        add(settings, setting);
    }
    return settings->failed ? fail_nomem(err) : MPIBOOT_OK;
}

struct setting *settings_find(const struct settings *settings, const char *meaning)
{
    return find(settings, false, meaning);
}

void settings_remove(struct settings *settings, const char *meaning)
{
    drop(settings, settings_find(settings, meaning));
}

const char *setting_value(const struct setting *setting)
{
    return setting->words.items[setting->words.count - 1];
}

void settings_free(struct settings *settings)
{
    for (size_t i = 0; i < settings->count; i++)
        setting_free(&settings->items[i]);
    free(settings->items);
    *settings = (struct settings){0};
}
