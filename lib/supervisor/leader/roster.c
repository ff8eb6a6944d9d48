#include "leader/roster.h"

#include "base/error.h"
#include "base/text.h"
#include "core/faults.h"
#include "hosts/job_size.h"

#include <assert.h>
#include <inttypes.h>

enum { LONGEST_BUSY_TEXT = 600, EXTRA_PLACES = 8, HELLO_MS = 60000 };

struct roster {
    struct supervisor *sup;
    const struct roster_owner *owner;
    void *arg;
    struct fault_sink rejections;
    struct member *members, *local;
    size_t size;
    size_t counts[MEMBER_GONE + 1];
    int64_t arrivals;
    bool recovers;
    bool is_open, is_established;
    bool local_may_run_alone, local_has_peer;
};

static void set_presence(struct member *member, enum presence presence)
{
    member->roster->counts[member->presence]--;
    member->roster->counts[presence]++;
    member->presence = presence;
}

bool roster_version_differs(const struct roster *roster, const char *name,
                            const struct hello *hello, struct buf *reason)
{
    if (hello->protocol == PROTOCOL_VERSION && streq(hello->version, MPIBOOT_VERSION))
        return false;
    buf_printf(reason,
               "%.253s has mpiboot %.40s (protocol %" PRId64 "), but %s has %s (protocol %d)", name,
               hello->version, hello->protocol, mpiboot_hosts_leader(roster->sup->hosts),
               MPIBOOT_VERSION, PROTOCOL_VERSION);
    return true;
}

void roster_reject(const struct roster *roster, const struct final *why)
{
    raise_failure(roster->rejections, why->cause, (int)why->status, why->hint, "%s", why->reason);
}

/* A worker of another version is told why and dropped, since it could answer no request. */
static void take_hello(struct member *member, const struct hello *hello)
{
    struct buf reason = {0};
    if (roster_version_differs(member->roster, member->name, hello, &reason)) {
        struct final why = {STATUS_BAD_INPUT, CAUSE_INPUT, buf_str(&reason), HINT_SAME_VERSION};
        roster_reject(member->roster, &why);
        link_send(member->link, MESSAGE(MSG_FINAL, .final = why));
        member_set_leaving(member, &why);
        if (member->roster->is_established) /* so that it is tried again */
            member_lose(member, "it has another version");
        member_drop(member);
    } else {
        member_admit(member, member->link, "");
    }
    buf_free(&reason);
}

static void on_message(void *arg, const struct message *message)
{
    struct member *member = arg;
    if (member->presence != MEMBER_CONNECTED)
        member->roster->owner->on_message(member->roster->arg, member, message);
    else if (message->type == MSG_HELLO)
        take_hello(member, &message->hello);
}

static void on_link_end(void *arg, enum link_end how)
{
    struct member *member = arg;
    struct buf text = {0};
    struct fault fault = fault_of_lost_link(member->link, how, member->name, &text);
    member->roster->owner->on_lost(member->roster->arg, member, &fault, how == LINK_CLOSED);
    member_drop(member);
    buf_free(&text);
}

void member_lose(struct member *member, const char *why)
{
    char *reason = xformat("lost %s: %s", member->name, why);
    struct fault fault = {CAUSE_HOST_LOST, STATUS_FAULT,
                          NO_RANK,         link_last_heard(member->link) * 1000,
                          reason,          "check that host and the network"};
    link_mark_given_up(member->link);
    member->roster->owner->on_lost(member->roster->arg, member, &fault, false);
    member_drop(member);
    free(reason);
}

static const struct link_owner link_owner = {on_message, on_link_end};

void member_connect(struct member *member, struct stream *stream)
{
    assert(!member->link);
    member->link = xcheck(link_open(&member->roster->sup->loop, stream, &link_owner, member));
    set_presence(member, MEMBER_CONNECTED);
    if (member->roster->is_established) /* so no --timeout applies */
        link_keep_alive(member->link, HELLO_MS);
}

void member_admit(struct member *member, struct link *link, const char *from)
{
    struct roster *roster = member->roster;
    assert(!member->link || member->link == link);
    member->link = link;
    member->address = address_text_of(from);
    link_hand_over(link, &link_owner, member);
    set_presence(member, MEMBER_ADMITTED);
    member->arrival = ++roster->arrivals;
    roster->owner->on_admitted(roster->arg, member);
    if (member == roster->local && roster->local_may_run_alone)
        link_send(link, MESSAGE(MSG_PEER, .text = ""));
}

void member_set_busy(struct member *member, const char *text)
{
    free(member->busy_with);
    member->busy_with = *text ? xcheck(text_clean(text, LONGEST_BUSY_TEXT)) : NULL;
}

void member_set_role(struct member *member, const char *role)
{
    free(member->role);
    member->role = xstrdup(role);
}

void member_set_ready(struct member *member, const char *address, int64_t slots)
{
    struct roster *roster = member->roster;
    assert(member->presence == MEMBER_ADMITTED || member == roster->local);
    set_presence(member, MEMBER_READY);
    member_set_busy(member, "");
    member->address = address_text_of(address);
    if (member->host && member->host->mentions)
        hosts_recount(member->host, (int)max(1, min(slots, MAX_RANKS)));

    /* Unless a host may never come, it is always the same peer, and not whichever is quickest. */
    bool is_first_other = member == roster->members + (roster->local == roster->members);
    if (!roster->local_has_peer && (roster->recovers ? member != roster->local : is_first_other)) {
        roster->local_has_peer = true;
        if (roster->local->presence == MEMBER_READY) /* it will say so again, with an interface */
            set_presence(roster->local, MEMBER_ADMITTED);
        link_send(roster->local->link, MESSAGE(MSG_PEER, .text = member->address.text));
    }
}

void member_set_idle(struct member *member, bool is_idle)
{
    member->is_idle = is_idle && member->roster->recovers && member != member->roster->local;
}

void member_set_leaving(struct member *member, const struct final *why)
{
    if (!member_is_leaving(member))
        outcome_keep(&member->leaving, why);
}

void member_drop(struct member *member)
{
    if (!member->link)
        return;
    link_close(&member->link);
    member_set_busy(member, "");
    set_presence(member, member->roster->is_open ? MEMBER_ABSENT : MEMBER_GONE);
    member->roster->owner->on_dropped(member->roster->arg, member);
    member_set_idle(member, true);
    outcome_free(&member->leaving);
}

/* A vacant place has the lowest arrival of all, and otherwise the host that came first goes. */
struct member *roster_enrol(struct roster *roster, const char *name, mpiboot_error **err)
{
    mpiboot_hosts *hosts = roster->sup->hosts;
    struct member *place = NULL;
    for (struct member *member = roster->members; member < roster->members + roster->size; member++)
        if (member->presence == MEMBER_ABSENT && member != roster->local &&
            (!place || member->arrival < place->arrival))
            place = member;
    if (!place)
        error_set(err, MPIBOOT_E_INVALID, "raise --max-hosts, or add --spares, on the leader",
                  "the job that %s leads has no room for %.253s", roster->local->name, name);
    if (!place || hosts_replace(hosts, place->index, name, err) < 0)
        return NULL;
    place->host = hosts->list[place->index];
    place->name = place->host->name;
    return place;
}

struct roster *roster_new(struct supervisor *sup, const struct roster_owner *owner, void *arg,
                          struct fault_sink rejections)
{
    const mpiboot_hosts *hosts = sup->hosts;
    struct roster *roster = xmalloc(sizeof *roster);
    struct job_size size = job_size_of(hosts, sup->config);
    *roster = (struct roster){
        sup, owner, arg, rejections, .recovers = job_recovers(sup->config), .is_open = true};
    roster->local_may_run_alone = roster->recovers && size.least == 1 && hosts->current;
    /* A replacement may come before the host that it replaces is known to be lost. */
    size_t places = roster->recovers ? 2 * size.expected + EXTRA_PLACES : size.expected;
    if (hosts_are_open(hosts))
        xcheck(hosts_make_room(sup->hosts, places, NULL) < 0 ? NULL : roster);
    roster->size = roster->counts[MEMBER_ABSENT] = hosts->count + !hosts->current;
    roster->members = xcalloc(roster->size, sizeof *roster->members);
    for (size_t i = 0; i < roster->size; i++) {
        struct host *host = i < hosts->count ? hosts->list[i] : NULL;
        roster->members[i] = (struct member){roster, i, host ? host->name : hosts->outsider, host};
    }
    roster->local = &roster->members[hosts->current ? hosts->current->index : hosts->count];
    for (size_t i = 0; i < roster->size; i++)
        member_set_idle(&roster->members[i], true);
    return roster;
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->size; i++) {
        link_close(&roster->members[i].link);
        free(roster->members[i].role);
        free(roster->members[i].busy_with);
        outcome_free(&roster->members[i].leaving);
    }
    free(roster->members);
    free(roster);
}

size_t roster_size(const struct roster *roster)
{
    return roster->size;
}

size_t roster_count(const struct roster *roster, enum presence presence)
{
    return roster->counts[presence];
}

struct member *roster_at(const struct roster *roster, size_t index)
{
    assert(index < roster->size);
    return &roster->members[index];
}

struct member *roster_local(const struct roster *roster)
{
    return roster->local;
}

struct member *roster_find(const struct roster *roster, const char *name)
{
    const struct host *host = hosts_find(roster->sup->hosts, name);
    return host ? &roster->members[host->index] : NULL;
}

void roster_tell(const struct roster *roster, const struct message *message)
{
    for (size_t i = 0; i < roster->size; i++)
        link_send(roster->members[i].link, message);
}

void roster_tell_active(const struct roster *roster, const struct message *message)
{
    for (size_t i = 0; i < roster->size; i++)
        if (!roster->members[i].is_idle)
            link_send(roster->members[i].link, message);
}

bool roster_is_established(const struct roster *roster)
{
    return roster->is_established;
}

void roster_establish(struct roster *roster)
{
    roster->is_established = true;
    roster->is_open &= roster->recovers;
}

bool roster_is_open(const struct roster *roster)
{
    return roster->is_open;
}

void roster_close(struct roster *roster)
{
    roster->is_open = false;
}

bool roster_local_awaits_peer(const struct roster *roster)
{
    return roster->size > 1 && !roster->local_has_peer && !roster->local_may_run_alone;
}
