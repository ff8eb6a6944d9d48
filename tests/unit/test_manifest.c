#include "unit.h"

#include "base/span.h"
#include "sync/manifest.h"

static bool is_accepted(const char *path, mode_t mode)
{
    struct buf text = {0};
    struct manifest manifest;
    manifest_add(&text, &(struct entry){path, mode, .digest = digest_of(span_of(""))});
    bool is_read = manifest_read(&manifest, buf_span(&text));
    if (is_read)
        CHECK_TEXT(manifest.entries[0].path, path);
    free(manifest.entries);
    buf_free(&text);
    return is_read;
}

TEST(a_manifest_names_only_files_inside_its_folder)
{
    static const char *const inside[] = {"a", "a/b c", " a\n", "...", ".a/..b", "a../b"};
    static const char *const outside[] = {"", "/a", "..", "../a", "a/../../b", "a//b", "a/", "./a"};
    for (size_t i = 0; i < COUNT(inside); i++)
        CU_ASSERT(is_accepted(inside[i], S_IFREG | 0644) && is_accepted(inside[i], S_IFLNK));
    for (size_t i = 0; i < COUNT(outside); i++)
        CU_ASSERT(!is_accepted(outside[i], S_IFREG | 0644));
    CU_ASSERT(!is_accepted("a", S_IFCHR));
}

TEST(the_contents_follow_the_manifest_in_its_order)
{
    struct buf text = {0};
    struct manifest manifest;
    struct digest digest = digest_of(span_of("abc"));
    manifest_add(&text, &(struct entry){"a", S_IFREG | 0755, {-5, 7}, 3, .digest = digest});
    manifest_add(&text, &(struct entry){"b", S_IFREG, .size = 9, .digest = digest});
    CU_ASSERT(manifest_read(&manifest, buf_span(&text)) && manifest.count == 2);
    const struct entry *first = &manifest.entries[0];
    CU_ASSERT(first->offset == (int64_t)text.len && first[1].offset == first->offset + 3);
    CU_ASSERT(first->modified.tv_sec == -5 && first->modified.tv_nsec == 7);
    CU_ASSERT(entry_is_code(first) && !entry_is_code(first + 1));
    CHECK_TEXT(first->digest.text, digest.text);
    free(manifest.entries);
    buf_free(&text);
}
