/* The options that an mpirun line gives to ssh, as ours. */
#include "cli/mpirun_line.h"

#include <stdlib.h>
#include <string.h>

#define HINT_SSH "put that in ~/.ssh/config, which mpiboot reads"

static int take_ssh_setting(mpiboot_config *config, char letter, const char *value)
{
    static const char *const meanings[][3] = {
        {"p", "Port", "ssh-port"}, {"i", "IdentityFile", "ssh-key"}, {"l", "User", "ssh-user"}};
    char key[64];
    snprintf(key, sizeof key, "%.*s", letter == 'o' ? (int)strcspn(value, "=") : 0, value);
    for (size_t i = 0; i < sizeof meanings / sizeof *meanings; i++)
        if (letter == *meanings[i][0] || (strcmp(key, meanings[i][1]) == 0 && value[strlen(key)]))
            return set_option(config, meanings[i][2], "%s", *key ? value + strlen(key) + 1 : value);
    /* These keep ssh from asking, chatting or giving up, none of which mpiboot does. */
    if (has_word("StrictHostKeyChecking UserKnownHostsFile BatchMode LogLevel ConnectionAttempts "
                 "ConnectTimeout PasswordAuthentication ServerAliveInterval ServerAliveCountMax",
                 " ", key))
        return 0;
    return complain(STATUS_BAD_INPUT, HINT_SSH, "ssh's -%c %s is not supported here", letter,
                    value);
}

int mpirun_take_ssh_words(mpiboot_config *config, const char *text)
{
    int status = 0;
    for (int len; status == 0 && (len = next_word(&text, " \t")); text += len) {
        if (len == 2 && *text == '-' && strchr("qxT", text[1]))
            continue;
        if (len < 2 || *text != '-')
            return complain(STATUS_BAD_INPUT, HINT_SSH, "'%.*s' is no option of ssh's", len, text);
        char letter = text[1];
        text += 2;
        len = next_word(&text, " \t");
        char *value = strndup(text, (size_t)len);
        status = value ? take_ssh_setting(config, letter, value)
                       : complain(STATUS_FAULT, "", "out of memory");
        free(value);
    }
    return status;
}
