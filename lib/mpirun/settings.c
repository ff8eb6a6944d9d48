#include "mpirun/settings.h"

#include "base/error.h"
#include "base/text.h"

#define HINT "--mpi-options takes mpirun's options only; the program goes after --"

/* Other spellings of a meaning. An exclusion and an inclusion are one, as MPI refuses both. */
static const struct {
    const char *meaning;
    const char *spellings;
} synonyms[] = {
    {"np", " n c "},
    {"host", " H f hosts hostfile machinefile default-hostfile "},
    {"wdir", " wd "},
    {"bind-to", " bind-to-core bind-to-socket hwloc_base_binding_policy "},
    {"map-by", " bynode byslot bycore N ppn npernode pernode npersocket ppr rankfile rf "
               "rmaps_base_mapping_policy "},
    {"oversubscribe", " nooversubscribe rmaps_base_oversubscribe "},
    {"btl_tcp_if_include", " btl_tcp_if_exclude iface "},
    {"oob_tcp_if_include", " oob_tcp_if_exclude "},
    {"plm_rsh_agent", " orte_rsh_agent pls_rsh_agent launcher-exec "},
    {"btl_vader_single_copy_mechanism", " smsc "},
    {"tag-output", " prepend-rank l "},
    {"noprefix", " prefix "},
    {"genvlist", " genvall genvnone "},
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

/* Open MPI 5's names for the runtime's parameters are kept as 4's, so that both have one meaning.
 */
static void add_parameter_words(struct strv *out, char *const *words, bool of_runtime)
{
    static const char *const renamed[][2] = {{"prte_if_", "oob_tcp_if_"},
                                             {"prte_", "orte_"},
                                             {"plm_ssh_", "plm_rsh_"},
                                             {"btl_sm_", "btl_vader_"}};
    size_t i = 0;
    while (i < COUNT(renamed) && !starts_with(words[1], renamed[i][0]))
        i++;
    bool known = i < COUNT(renamed);
    strv_add(out, of_runtime && known ? "-mca" : words[0]);
    strv_addf(out, "%s%s", known ? renamed[i][1] : "",
              words[1] + (known ? strlen(renamed[i][0]) : 0));
    strv_add(out, words[2]);
}

/* Reads one setting, and returns how many words it took; 0 if some are missing. */
static size_t read_setting(struct setting *setting, char *const *words)
{
    const char *name = words[0] + strspn(words[0], "-");
    if (word_is_among(name, " mca gmca omca prtemca pmixmca ")) {
        setting->kind = SETTING_PARAMETER;
        if (!words[1] || !words[2])
            return 0;
        add_parameter_words(&setting->words, words, same(name, "prtemca"));
        return 3;
    }

    /* Hydra has -genv NAME VALUE, and the SageMaker toolkit --NCCL_DEBUG VALUE. */
    bool by_hydra = word_is_among(name, " genv env ");
    bool by_toolkit = same(name, "NCCL_DEBUG");
    bool apart = by_hydra && words[1] && !strchr(words[1], '=');
    if (starts_with(name, "NCCL_DEBUG=") || same(name, "x") || by_hydra || by_toolkit) {
        size_t length = starts_with(name, "NCCL_DEBUG=") ? 1 : apart ? 3 : 2;
        setting->kind = SETTING_VARIABLE;
        if (length > 1 && (!words[1] || !words[length - 1]))
            return 0;
        strv_add(&setting->words, "-x");
        if (apart || by_toolkit)
            strv_addf(&setting->words, "%s=%s", apart ? words[1] : name, words[length - 1]);
        else
            strv_add(&setting->words, length == 1 ? name : words[1]);
        return length;
    }

    size_t len = strcspn(words[0], "=");
    bool has_value =
        words[1] && *words[1] != '-' && !same(words[1], ":") &&
        !word_is_among(name, " allow-run-as-root oversubscribe tag-output display-map verbose ");
    strv_addf(&setting->words, "%.*s", (int)len, words[0]);
    if (words[0][len] || has_value)
        strv_add(&setting->words, words[0][len] ? words[0] + len + 1 : words[1]);
    return !words[0][len] && has_value ? 2 : 1;
}

int settings_parse(struct settings *settings, char *const *words, bool from_user,
                   mpiboot_error **err)
{
    while (*words) {
        if (**words != '-' || !(*words)[strspn(*words, "-")])
            return fail_invalid(err, HINT, "--mpi-options: '%.*s' is not an option",
                                (int)strcspn(*words, "="), *words);
        struct setting setting = {.from_user = from_user};
        size_t length = read_setting(&setting, words);
        if (!length)
            return fail_invalid(err, "write it as -x NAME[=VALUE], or -mca NAME VALUE",
                                "--mpi-options: %s lacks its value", *words);
        add(settings, setting);
        words += length;
    }
    return settings->failed ? fail_nomem(err) : MPIBOOT_OK;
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
