#include "mpirun/meaning.h"

#include "base/text.h"

/* Other spellings of a meaning. An exclusion and an inclusion are one, as MPI refuses both. */
static const struct {
    const char *meaning;
    const char *spellings;
} synonyms[] = {
    {"np", "n c"},
    {"host", "H f hosts hostfile machinefile default-hostfile"},
    {"wdir", "wd"},
    {"bind-to", "bind-to-core bind-to-socket hwloc_base_binding_policy "
                "hwloc_default_binding_policy"},
    {"map-by", "bynode byslot bycore N ppn npernode pernode npersocket ppr rankfile rf "
               "rmaps_base_mapping_policy rmaps_default_mapping_policy"},
    {"oversubscribe", "nooversubscribe rmaps_base_oversubscribe"},
    {"btl_tcp_if_include", "btl_tcp_if_exclude iface"},
    {"oob_tcp_if_include", "oob_tcp_if_exclude"},
    {"plm_rsh_agent", "orte_rsh_agent pls_rsh_agent launcher-exec"},
    {"btl_vader_single_copy_mechanism", "smsc"},
    {"tag-output", "prepend-rank l"},
    {"noprefix", "prefix"},
    {"genvlist", "genvall genvnone envlist envall envnone"},
};

/* Settings that can stand side by side, but where the user's second overrules our first. */
static const char *const rivals[][2] = {
    {"NCCL_MIN_NRINGS", "NCCL_MIN_NCHANNELS"},
    {"TORCH_NCCL_ASYNC_ERROR_HANDLING", "NCCL_ASYNC_ERROR_HANDLING"},
    {"FI_PROVIDER", "I_MPI_OFI_PROVIDER"},
    {"I_MPI_PIN", "I_MPI_PIN_DOMAIN I_MPI_PIN_PROCESSOR_LIST I_MPI_PIN_PROCESSOR_EXCLUDE_LIST "
                  "I_MPI_PIN_CELL I_MPI_PIN_ORDER"},
};

bool is_mca_variable(const char *entry)
{
    return starts_with(entry, MCA_PREFIX) || starts_with(entry, PRTE_PREFIX);
}

bool parameter_rename(struct span name, struct buf *out)
{
    static const char *const renamed[][2] = {{"prte_if_", "oob_tcp_if_"},
                                             {"prte_", "orte_"},
                                             {"plm_ssh_", "plm_rsh_"},
                                             {"btl_sm_", "btl_vader_"}};
    size_t skipped = 0;
    for (size_t i = 0; !skipped && i < COUNT(renamed); i++) {
        if (starts_with(name.data, renamed[i][0])) {
            buf_puts(out, renamed[i][1]);
            skipped = strlen(renamed[i][0]);
        }
    }
    buf_add(out, name.data + skipped, name.len - skipped);
    return skipped > 0;
}

static const char *usual_spelling(const char *name)
{
    for (size_t i = 0; i < COUNT(synonyms); i++)
        if (word_is_among(name, synonyms[i].spellings))
            return synonyms[i].meaning;
    return name;
}

char *meaning_of(const struct setting *setting)
{
    char *const *words = setting->words.items;
    if (setting->kind == SETTING_OPTION)
        return strdup(usual_spelling(words[0] + strspn(words[0], "-")));
    if (setting->kind == SETTING_PARAMETER)
        return strdup(usual_spelling(words[1]));
    if (!is_mca_variable(words[1]))
        return strndup(words[1], strcspn(words[1], "="));

    const char *given = words[1] + strlen(MCA_PREFIX);
    struct buf name = {0};
    parameter_rename((struct span){given, strcspn(given, "=")}, &name);
    char *meaning = name.failed ? NULL : format(MCA_PREFIX "%s", usual_spelling(buf_str(&name)));
    buf_free(&name);
    return meaning;
}

/* The meaning that a setting has among options and parameters, or NULL. */
static const char *parameter_meaning(const struct setting *setting)
{
    if (setting->kind != SETTING_VARIABLE)
        return setting->meaning;
    return is_mca_variable(setting->meaning) ? setting->meaning + strlen(MCA_PREFIX) : NULL;
}

bool components_allow(const char *list, struct span component)
{
    if (is_blank(list))
        return true;
    bool excluding = *list == '^';
    for (list += excluding; *(list += strspn(list, ", ")); list += strcspn(list, ", "))
        if (span_equals((struct span){list, strcspn(list, ", ")}, component))
            return !excluding;
    return excluding;
}

/*
 * Distributions ship a file that rules out a few components. A list of ours that rules out the
 * same ones, and more, does not go against it.
 */
static bool narrows(const struct setting *ours, const struct setting *theirs)
{
    const char *excluded = variable_value(theirs);
    const char *list = ours->kind == SETTING_VARIABLE ? variable_value(ours) : setting_value(ours);
    if (theirs->origin != ORIGIN_SITE_FILE || !excluded || *excluded++ != '^')
        return false;
    for (; *(excluded += strspn(excluded, ", ")); excluded += strcspn(excluded, ", "))
        if (components_allow(list, (struct span){excluded, strcspn(excluded, ", ")}))
            return false;
    return true;
}

bool settings_are_rivals(const struct setting *ours, const struct setting *theirs)
{
    const char *our_parameter = parameter_meaning(ours);
    const char *their_parameter = parameter_meaning(theirs);
    if (our_parameter && their_parameter) {
        const char *value = variable_value(theirs);
        /* To ask for a matching layer is to ask for the pml that uses one. */
        if (streq(our_parameter, "pml") && streq(their_parameter, "mtl"))
            return ours->origin <= ORIGIN_PROFILE && !is_blank(value) && *value != '^';
        return streq(our_parameter, their_parameter) && !narrows(ours, theirs);
    }
    if (ours->kind != SETTING_VARIABLE || theirs->kind != SETTING_VARIABLE)
        return false;
    for (size_t i = 0; ours->origin <= ORIGIN_PROFILE && i < COUNT(rivals); i++)
        if (streq(ours->meaning, rivals[i][0]) && word_is_among(theirs->meaning, rivals[i][1]))
            return true;
    return streq(ours->meaning, theirs->meaning);
}
