/* libFuzzer target: whatever messages its workers send, and whenever, the leader's job ends. */
#include "../unit/schedule.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct span rest;

static size_t choose(size_t limit)
{
    if (!rest.len)
        return 0;
    size_t byte = (unsigned char)*rest.data;
    rest = (struct span){rest.data + 1, rest.len - 1};
    return limit > UINT8_MAX ? byte * limit / (UINT8_MAX + 1) : byte % limit;
}

/* Most fields are numbers, so a message is made of small ones, with texts where it needs them. */
static void send_any(struct fake_worker *worker)
{
    static const char *const texts[] = {"", CAUSE_RANK, CAUSE_HOST_LOST, CAUSE_SIGNAL,
                                        "{\"name\": 1}"};
    struct message message = {(enum message_type)(MSG_JOB_SPEC + choose(MSG_EVENT - MSG_JOB_SPEC))};
    int64_t a = (int64_t)choose(12) - 2;
    int64_t b = (int64_t)choose(UINT8_MAX) - 2;
    const char *text = texts[choose(COUNT(texts))];
    if (message.type == MSG_FAULT)
        message.fault = (struct fault){text, b, a, 0, text, text, -(int64_t)choose(5)};
    else if (message.type == MSG_READY)
        message = *MESSAGE(MSG_READY, .ready = {text, b, text, a});
    else if (message.type == MSG_HEALTH || message.type == MSG_INSPECTED)
        message.text = text;
    else if (message.type == MSG_JOB_STATE)
        message.record =
            (struct job_state_record){b, text, a, b, a, b, a, a - 1, a - 2, b, a % 2, b};
    else if (message.type == MSG_DATA)
        message = *MESSAGE(MSG_DATA, .data = {a, b, {text, strlen(text)}});
    else if (message.type == MSG_RANK_ENDED || message.type == MSG_RANK_STARTED)
        message = *MESSAGE(message.type, .ended = {a, b});
    else if (message.type == MSG_PLACED || message.type == MSG_SIGNAL)
        message.number = a;
    message.request_id = (int64_t)choose(6);
    fake_worker_send(worker, &message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rest = (struct span){(const char *)data, size};
    struct fake_job *fake = schedule_begin(choose);
    fake_job_run_until((enum job_state)(JOB_PREPARING + choose(JOB_STATES - JOB_PREPARING)));
    while (rest.len && fake->state != JOB_DONE) {
        struct fake_worker *worker = &fake->workers[choose(FAKE_HOSTS)];
        struct message raw;
        ssize_t taken = message_decode(&raw, rest);
        if (taken > 0) {
            fake_worker_send(worker, &raw);
            rest = (struct span){rest.data + taken, rest.len - (size_t)taken};
        } else if (choose(2)) {
            send_any(worker);
        } else {
            schedule_step(fake, choose, 8);
        }
    }
    if (!schedule_finish(fake))
        abort();
    fake_job_free();
    return 0;
}
