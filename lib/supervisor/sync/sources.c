#include "sync/sources.h"

#include "base/text.h"
#include "core/xalloc.h"
#include "sys/capture.h"
#include "sys/checksum.h"
#include "sys/file.h"

#include <dirent.h>
#include <inttypes.h>

/* Every job pays for this, so a large tree is covered only as far as these allow. */
enum { MOST_SOURCES = 1000, MOST_NAMES = 20000, MOST_BYTES = 256 << 10, ASK_MS = 1000 };
enum { NAMES_SHOWN = 3 };

static const char find_module[] =
    "import importlib.util, sys\n"
    "spec = importlib.util.find_spec(sys.argv[1])\n"
    "print([*(spec.submodule_search_locations or []), spec.origin][0], end='')";

static uint64_t sum_of(struct checksum file)
{
    return file.sum ^ (uint64_t)file.size;
}

static bool add_source(const char *path, struct buf *out)
{
    struct checksum file = checksum_of_file(path, MOST_BYTES);
    if (file.size >= 0)
        buf_printf(out, "%" PRIx64 " %s%c", sum_of(file), path, 0);
    return file.size >= 0;
}

bool is_python_source(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && streq(dot, ".py");
}

static bool holds_libraries(const char *name)
{
    return word_is_among(name, "__pycache__ site-packages dist-packages node_modules");
}

/* The nearest folders come first. `root` is "", or ends with a slash. */
static void add_tree(const char *root, const char *skipped, struct buf *out)
{
    struct strv folders = {0};
    strv_add(&folders, root);
    int sources = 0;
    int names = 0;
    for (size_t next = 0; next < folders.count && sources < MOST_SOURCES && names < MOST_NAMES;
         next++) {
        const char *folder = folders.items[next];
        DIR *all = opendir(*folder ? folder : ".");
        for (struct dirent *entry;
             all && sources < MOST_SOURCES && names++ < MOST_NAMES && (entry = readdir(all));) {
            const char *name = entry->d_name;
            char *path = xformat("%s%s", folder, name);
            if (is_python_source(name))
                sources += !streq(path, skipped) && add_source(path, out);
            else if (*name != '.' && entry->d_type != DT_REG && !holds_libraries(name))
                strv_addf(&folders, "%s/", path);
            free(path);
        }
        if (all)
            closedir(all);
    }
    strv_free(&folders);
}

static void add_package(const char *interpreter, const char *package, struct buf *out)
{
    struct buf python = {0};
    struct buf place = {0};
    char *file = xformat("%s.py", package);
    if (file_exists(package) || file_exists(file)) {
        add_tree("", "", out);
    } else if (find_program(interpreter, getenv("PATH"), NULL, &python) == 0) {
        char *argv[] = {(char *)buf_str(&python), "-c", (char *)find_module, (char *)package, NULL};
        if (capture(argv, ASK_MS, &place) == 0 && *buf_str(&place) == '/' &&
            !add_source(buf_str(&place), out)) {
            buf_putc(&place, '/');
            add_tree(buf_str(&place), "", out);
        }
    }
    buf_free(&python);
    buf_free(&place);
    free(file);
}

void sources_list(struct python_program program, struct buf *out)
{
    const char *script = program.script;
    if (!script) {
        char *package = xstrndup(program.module, strcspn(program.module, "."));
        add_package(program.interpreter, package, out);
        free(package);
    } else if (file_exists(script)) {
        /* The preflight compares the script itself, unless a wrapper hides it. */
        char *root = xstrndup(script, (size_t)(basename(script) - script));
        add_tree(root, program.is_wrapped ? "" : script, out);
        free(root);
    }
}

/* A file that is missing does not count, since importing it would fail loudly. */
void sources_compare(struct span list, const char *directory, struct buf *out)
{
    struct strv lines = {0};
    struct roll others = {.shown = NAMES_SHOWN};
    uint64_t all = 0;
    strv_unpack(&lines, list);
    for (size_t i = 0; i < lines.count; i++) {
        char *name;
        uint64_t leaders = strtoull(lines.items[i], &name, 16);
        name += *name == ' ';
        char *path = *name == '/' ? xstrdup(name) : xformat("%s/%s", directory, name);
        struct checksum file = checksum_of_file(path, MOST_BYTES);
        if (file.size >= 0 && sum_of(file) != leaders) {
            roll_add(&others, "%s", name);
            all += sum_of(file);
        }
        free(path);
    }
    if (others.count)
        buf_printf(out, "another %s (checksum %08" PRIx64 ")", roll_finish(&others),
                   (all >> 32 ^ all) & UINT32_MAX);
    else
        buf_puts(out, "the leader's");
    buf_free(&others.text);
    strv_free(&lines);
}
