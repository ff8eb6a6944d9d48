#include "tls/key.h"

#include "base/env.h"
#include "base/error.h"
#include "base/text.h"
#include "hosts/sagemaker.h"
#include "sys/file.h"
#include "sys/socket.h"
#include "sys/timed_file.h"

#include <errno.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <stdio.h>
#include <unistd.h>

#define MAKE_ONE "make one with: openssl rand -hex 32, and "
/* SageMaker's API forbids secrets in a job's environment, which DescribeTrainingJob shows. */
#define ON_A_CHANNEL "in a file on an input channel, and name that file in MPIBOOT_SECRET_FILE"

enum { MAX_SECRET = 1 << 16, LONGEST_READ_MS = 60000 };

struct digest digest_of(struct span bytes)
{
    unsigned char sum[EVP_MAX_MD_SIZE] = {0};
    struct digest digest = {0};
    EVP_Digest(bytes.data, bytes.len, sum, NULL, EVP_sha256(), NULL);
    for (size_t i = 0; i < DIGEST_TEXT - 1; i++)
        digest.text[i] = "0123456789abcdef"[sum[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    return digest;
}

struct digest digest_of_hosts(const mpiboot_hosts *hosts)
{
    struct buf names = {0};
    if (!hosts_are_open(hosts)) /* whose hosts may even spell their leader differently */
        hosts_names(hosts, &names);
    struct digest digest = digest_of(buf_span(&names));
    buf_free(&names);
    return digest;
}

struct digest job_identity(const mpiboot_hosts *hosts)
{
    const char *id = hosts->platform_hints[PLATFORM_JOB_ID];
    return id ? digest_of(span_of(id)) : digest_of_hosts(hosts);
}

int job_port(const mpiboot_hosts *hosts, const mpiboot_config *config)
{
    if (config_has(config, OPT_PORT))
        return (int)config_number(config, OPT_PORT);
    if ((hosts_are_open(hosts) || hosts->source == &source_node_rank) && leader_port(config))
        return leader_port(config);
    struct digest identity = job_identity(hosts);
    identity.text[8] = '\0';
    return tcp_quiet_port((uint32_t)strtoul(identity.text, NULL, 16));
}

static const char *how_to_make_one(void)
{
    return on_sagemaker() ? MAKE_ONE "put it " ON_A_CHANNEL
                          : MAKE_ONE "give it to every host in " SECRET_VARIABLE
                                     " or --secret-file";
}

/* A supervisor that waited much longer would be killed by its guard. */
static int64_t read_limit(const mpiboot_config *config)
{
    return min(config_start_limit(config), LONGEST_READ_MS);
}

static int read_secret(struct buf *secret, const char *path, const mpiboot_config *config,
                       mpiboot_error **err)
{
    const char *hint =
        on_sagemaker()
            ? "give the job an input channel with that file, in File mode and FullyReplicated"
            : "give this user a readable file, or set " SECRET_VARIABLE;
    if (timed_read(path, secret, MAX_SECRET, read_limit(config)) == 0)
        return MPIBOOT_OK;
    if (is_unanswered())
        return fail_unanswered(path, err);
    return fail_invalid(err, hint, "cannot read the secret from %s: %s", path, strerror(errno));
}

static int check_exists(const char *path)
{
    return access(path, F_OK);
}

static int find_shared_key(const mpiboot_config *config, struct buf *path, mpiboot_error **err)
{
    static const char *const names[] = {"id_rsa", "id_ecdsa", "id_ed25519"};
    const char *home = getenv_nonblank("HOME");
    if (config_has(config, OPT_SSH_KEY)) {
        buf_puts(path, config_text(config, OPT_SSH_KEY));
        return MPIBOOT_OK;
    }
    for (size_t i = 0; i < COUNT(names); i++) {
        buf_truncate(path, 0);
        buf_printf(path, "%s/.ssh/%s", home ? home : own_account().home, names[i]);
        if (timed_check(check_exists, buf_str(path), read_limit(config)) == 0)
            return MPIBOOT_OK;
        if (is_unanswered())
            return fail_unanswered(buf_str(path), err);
    }
    return fail_invalid(err, how_to_make_one(),
                        "the hosts need a secret to join each other, "
                        "and there is none, nor a key in ~/.ssh");
}

static int read_shared_key(struct buf *secret, const mpiboot_config *config,
                           const struct logger *logger, mpiboot_error **err)
{
    struct buf path = {0};
    int rc = find_shared_key(config, &path, err);
    if (rc == MPIBOOT_OK)
        rc = read_secret(secret, buf_str(&path), config, err);
    if (rc == MPIBOOT_OK)
        say(logger, MPIBOOT_EVENT_INFO,
            "the job's secret is the key %s, which is only as private as the image that holds it; "
            "%s",
            buf_str(&path),
            on_sagemaker() ? "AWS's images are public, so put a secret " ON_A_CHANNEL
                           : "set " SECRET_VARIABLE " to use another");
    buf_free(&path);
    return rc;
}

/* Anyone who can reach the port can test guesses offline, so a weak secret is none. */
static int check_strength(struct span secret, mpiboot_error **err)
{
    if (secret.len < MIN_SECRET)
        return fail_invalid(err, how_to_make_one(),
                            "the secret is too short to resist guessing: it needs %d characters",
                            MIN_SECRET);
    return MPIBOOT_OK;
}

int secret_load(struct buf *secret, const mpiboot_config *config, const struct logger *logger,
                mpiboot_error **err)
{
    int rc = MPIBOOT_OK;
    if (config_has(config, OPT_SECRET))
        buf_puts(secret, config_text(config, OPT_SECRET));
    else if (config_has(config, OPT_SECRET_FILE))
        rc = read_secret(secret, config_text(config, OPT_SECRET_FILE), config, err);
    else
        rc = read_shared_key(secret, config, logger, err);
    if (rc < 0 || secret->failed)
        return rc < 0 ? rc : fail_nomem(err);

    /* A file's final newline must not set it apart from the same secret in a variable. */
    struct span trimmed = text_trim(buf_span(secret));
    buf_drop(secret, (size_t)(trimmed.data - buf_str(secret)));
    buf_truncate(secret, trimmed.len);
    return check_strength(buf_span(secret), err);
}

void secret_wipe(struct buf *secret)
{
    if (secret->data)
        OPENSSL_cleanse(secret->data, secret->cap);
    buf_free(secret);
}

bool key_derive(unsigned char key[KEY_SIZE], struct span secret, const struct digest *identity)
{
    static const unsigned char purpose[] = "mpiboot link key";
    size_t size = KEY_SIZE;
    EVP_PKEY_CTX *hkdf = EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, NULL);
    bool made =
        hkdf && EVP_PKEY_derive_init(hkdf) > 0 &&
        EVP_PKEY_CTX_set_hkdf_md(hkdf, EVP_sha256()) > 0 &&
        EVP_PKEY_CTX_set1_hkdf_salt(hkdf, (const unsigned char *)identity->text, DIGEST_TEXT - 1) >
            0 &&
        EVP_PKEY_CTX_set1_hkdf_key(hkdf, (const unsigned char *)secret.data, (int)secret.len) > 0 &&
        EVP_PKEY_CTX_add1_hkdf_info(hkdf, purpose, sizeof purpose - 1) > 0 &&
        EVP_PKEY_derive(hkdf, key, &size) > 0;
    EVP_PKEY_CTX_free(hkdf);
    return made;
}
