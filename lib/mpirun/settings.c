#include "mpirun/settings.h"

#include "base/text.h"

/* Other spellings of a meaning. An exclusion and an inclusion are one, as MPI refuses both. */
static const struct {
    const char *meaning;
    const char *spellings;
} synonyms[] = {
    {"np", "n c"},
    {"host", "H f hosts hostfile machinefile default-hostfile"},
    {"wdir", "wd"},
    {"bind-to", "bind-to-core bind-to-socket hwloc_base_binding_policy"},
    {"map-by", "bynode byslot bycore N ppn npernode pernode npersocket ppr rankfile rf "
               "rmaps_base_mapping_policy"},
    {"oversubscribe", "nooversubscribe rmaps_base_oversubscribe"},
    {"btl_tcp_if_include", "btl_tcp_if_exclude iface"},
    {"oob_tcp_if_include", "oob_tcp_if_exclude"},
    {"plm_rsh_agent", "orte_rsh_agent pls_rsh_agent launcher-exec"},
    {"btl_vader_single_copy_mechanism", "smsc"},
    {"tag-output", "prepend-rank l"},
    {"noprefix", "prefix"},
    {"genvlist", "genvall genvnone"},
};

static char *meaning_of(const char *name)
{
    for (size_t i = 0; i < COUNT(synonyms); i++)
        if (word_is_among(name, synonyms[i].spellings))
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

void settings_add(struct settings *settings, struct setting setting)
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
    if (earlier && setting.from_user) { /* in its place */
        setting_free(earlier);
        *earlier = setting;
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
    settings_add(settings, setting);
}

static void add_with_value(struct settings *settings, struct setting setting, const char *fmt,
                           va_list args)
{
    struct buf value = {0};
    buf_vprintf(&value, fmt, args);
    strv_adopt(&setting.words, buf_take(&value));
    settings_add(settings, setting);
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

struct setting *settings_find(const struct settings *settings, const char *meaning)
{
    return find(settings, false, meaning);
}

struct setting *settings_find_variable(const struct settings *settings, const char *name)
{
    return find(settings, true, name);
}

bool setting_is(const struct setting *setting, const char *option)
{
    const char *word = setting->words.items[0];
    return same(word + strspn(word, "-"), option + strspn(option, "-"));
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
