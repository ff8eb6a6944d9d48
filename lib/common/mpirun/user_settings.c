#include "mpirun/user_settings.h"

#include "base/env.h"
#include "base/text.h"
#include "mpirun/meaning.h"
#include "sys/file.h"

#include <stdio.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { LARGEST_FILE = 1 << 20, MOST_SETTINGS = 4096 };

bool is_library_setting(const char *entry)
{
    static const char *const prefixes[] = {
        "NCCL_",    "OFI_NCCL_", "GLOO_",  "FI_",        "UCX_",     "RDMAV_",
        MCA_PREFIX, PRTE_PREFIX, "I_MPI_", "MPIR_CVAR_", "HOROVOD_", "SMDATAPARALLEL_",
    };
    static const char *const names[] = {
        "OMP_NUM_THREADS",         "PYTHONUNBUFFERED",        "MASTER_PORT",
        "HWLOC_PLUGINS_BLACKLIST", "SAGEMAKER_INSTANCE_TYPE", "TORCH_NCCL_ASYNC_ERROR_HANDLING"};
    struct span name = {entry, strcspn(entry, "=")};
    for (size_t i = 0; i < COUNT(names); i++)
        if (span_equals(name, span_of(names[i])))
            return true;
    for (size_t i = 0; i < COUNT(prefixes); i++)
        if (starts_with(entry, prefixes[i]))
            return !span_has(name, "SECRET");
    return false;
}

void user_settings_add(struct user_settings *user, const char *entry, enum origin origin,
                       const char *file, bool misspelt)
{
    struct strv *files = &user->files;
    if (!is_library_setting(entry) || !strchr(entry, '=') || user->list.count >= MOST_SETTINGS)
        return;
    if (file && !(files->count && streq(files->items[files->count - 1], file)))
        strv_add(files, file);
    user->list.failed |= files->failed;
    if (user->list.failed)
        return;

    struct setting setting = {SETTING_VARIABLE, .origin = origin, .misspelt = misspelt,
                              .source = file ? files->items[files->count - 1] : NULL};
    strv_add_all(&setting.words, (char *[]){"-x", (char *)entry, NULL});
    settings_append(&user->list, setting);
}

struct folder home_folder(const struct strv *env)
{
    struct folder home;
    const char *given = env_get(env, "HOME");
    snprintf(home.text, sizeof home.text, "%s", given ? given : own_account().home);
    return home;
}

struct folder ranks_path(const struct strv *env, const char *name)
{
    struct folder path;
    const char *base = *name == '/' ? NULL : env_get(env, "PWD");
    snprintf(path.text, sizeof path.text, "%s%s%s", base ? base : "", base ? "/" : "", name);
    return path;
}

struct folder prefix_of(const char *program)
{
    struct folder prefix;
    if (!realpath(program, prefix.text))
        *prefix.text = '\0';
    for (int level = 0; level < 2 && *prefix.text; level++)
        *strrchr(prefix.text, '/') = '\0';
    return prefix;
}

/* Splits a file into lines. Returns whether it is as a Unix editor would have saved it. */
static bool read_lines(struct user_settings *user, const char *path, struct strv *lines)
{
    struct stat info;
    struct buf text = {0};
    if (file_exists(path) && stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
        file_read(path, &text, LARGEST_FILE) < 0)
        buf_truncate(&text, 0);
    bool marked = starts_with(buf_str(&text), BYTE_ORDER_MARK);
    bool plain = !marked && !strchr(buf_str(&text), '\r');
    strv_split(lines, buf_str(&text) + (marked ? strlen(BYTE_ORDER_MARK) : 0), "\r\n");
    user->list.failed |= text.failed || lines->failed;
    buf_free(&text);
    return plain;
}

/* Adds NAME=VALUE without the blanks round either part, or quotes round the value. */
static void add_assignment(struct buf *out, const char *line)
{
    const char *equals = strchr(line, '=');
    if (!equals)
        return;
    struct span name = text_trim((struct span){line, (size_t)(equals - line)});
    struct span value = text_trim(span_of(equals + 1));
    if (value.len > 1 && strchr("\"'", *value.data) && value.data[value.len - 1] == *value.data)
        value = (struct span){value.data + 1, value.len - 2};
    buf_printf(out, "%.*s=%.*s", (int)name.len, name.data, (int)value.len, value.data);
}

/* The rest of `line` if its first word is `word`; otherwise NULL. */
static const char *after_word(const char *line, const char *word)
{
    size_t blanks = starts_with(line, word) ? strspn(line + strlen(word), " \t") : 0;
    return blanks ? line + strlen(word) + blanks : NULL;
}

/* Open MPI reads "name = value", "--mca name value" and "-x NAME=VALUE". */
static void read_mca_line(struct buf *entry, const char *prefix, const char *line)
{
    const char *parameter = after_word(line + starts_with(line, "--"), "-mca");
    const char *variable = after_word(line + starts_with(line, "--"), "-x");
    if (variable) {
        add_assignment(entry, variable);
    } else if (parameter) {
        int len = (int)strcspn(parameter, " \t");
        char *assignment = format("%s%.*s=%s", prefix, len, parameter, parameter + len);
        entry->failed |= !assignment;
        add_assignment(entry, assignment ? assignment : "");
        free(assignment);
    } else if (*line != '#' && !starts_with(line, "//")) {
        buf_puts(entry, prefix);
        add_assignment(entry, line);
    }
}

void user_settings_read_mca(struct user_settings *user, const char *prefix, enum origin origin,
                            const char *path_fmt, ...)
{
    va_list args;
    va_start(args, path_fmt);
    char *path = vformat(path_fmt, args);
    va_end(args);

    struct strv lines = {0};
    struct buf entry = {.failed = !path};
    bool plain = path && read_lines(user, path, &lines);
    bool in_comment = false;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i] + strspn(lines.items[i], " \t");
        buf_truncate(&entry, 0);
        if (in_comment || starts_with(line, "/*"))
            in_comment = !strstr(line, "*/");
        else
            read_mca_line(&entry, prefix, line);
        /* Only mpirun acts on a -x line, and it reads only its own host's file. */
        user_settings_add(user, buf_str(&entry), origin, path,
                          !plain || !is_mca_variable(buf_str(&entry)));
    }
    user->list.failed |= entry.failed;
    buf_free(&entry);
    strv_free(&lines);
    free(path);
}

/* NCCL takes a line byte for byte, and the first line for a name wins. */
static void read_nccl_file(struct user_settings *user, const char *path, enum origin origin)
{
    struct strv lines = {0};
    struct buf entry = {0};
    bool plain = read_lines(user, path, &lines);
    for (size_t i = lines.count; i-- > 0;) {
        const char *exported = after_word(lines.items[i], "export");
        buf_truncate(&entry, 0);
        add_assignment(&entry, exported ? exported : lines.items[i]);
        if (strstr(buf_str(&entry), "NCCL_")) /* it is read too late for other libraries */
            user_settings_add(user, buf_str(&entry), origin, path,
                              !plain || !streq(buf_str(&entry), lines.items[i]));
    }
    user->list.failed |= entry.failed;
    buf_free(&entry);
    strv_free(&lines);
}

/* NCCL finds the home folder in passwd, and its newest releases in HOME. */
static void read_nccl_files(struct user_settings *user, const struct strv *env)
{
    read_nccl_file(user, "/etc/nccl.conf", ORIGIN_SITE_FILE);
    const char *chosen = env_get(env, "NCCL_CONF_FILE");
    if (!is_blank(chosen)) {
        read_nccl_file(user, ranks_path(env, chosen).text, ORIGIN_USER_FILE);
        return;
    }
    struct account account = own_account();
    const char *homes[] = {env_get(env, "HOME"), account.home};
    for (size_t i = !homes[0] || streq(homes[0], homes[1]); i < COUNT(homes); i++) {
        char *path = format("%s/.nccl.conf", homes[i]);
        user->list.failed |= !path;
        if (path)
            read_nccl_file(user, path, ORIGIN_USER_FILE);
        free(path);
    }
}

/* mpirun sets these variables for the ranks, over those that were exported. */
static void read_variable_list(struct user_settings *user)
{
    const char *list = NULL;
    const char *delimiter = ";";
    for (size_t i = 0; i < user->list.count; i++) {
        const struct setting *setting = &user->list.items[i];
        if (streq(setting->meaning, MCA_PREFIX "mca_base_env_list"))
            list = variable_value(setting);
        else if (streq(setting->meaning, MCA_PREFIX "mca_base_env_list_delimiter"))
            delimiter = variable_value(setting);
    }
    struct strv entries = {0};
    strv_split(&entries, list ? list : "", delimiter);
    for (size_t i = 0; i < entries.count; i++)
        user_settings_add(user, entries.items[i], ORIGIN_EXPORTED, "mca_base_env_list", true);
    user->list.failed |= entries.failed;
    strv_free(&entries);
}

void user_settings_read(struct user_settings *out, const struct strv *env,
                        const struct dialect *dialect, const struct installation *mpi)
{
    read_nccl_files(out, env);
    if (dialect->read_files)
        dialect->read_files(out, env, mpi);
    for (size_t i = 0; i < env->count; i++)
        user_settings_add(out, env->items[i], ORIGIN_EXPORTED, NULL, false);
    for (size_t i = out->list.count; i-- > 0;)
        if (!dialect_reads(dialect, setting_value(&out->list.items[i])))
            settings_remove(&out->list, &out->list.items[i]);
    read_variable_list(out);
}

void user_settings_free(struct user_settings *user)
{
    settings_free(&user->list);
    strv_free(&user->files);
}
