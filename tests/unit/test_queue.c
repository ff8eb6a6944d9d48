#include "unit.h"

static void push(mpiboot_queue *queue, int rank, const char *text, size_t size)
{
    mpiboot_queue_push(
        &(mpiboot_event){
            .kind = MPIBOOT_EVENT_STDOUT, .rank = rank, .host = "a", .text = text, .size = size},
        queue);
}

TEST(events_come_out_as_copies_in_order)
{
    mpiboot_queue *queue;
    char text[] = "x\0y";
    CHECK_NUMBER(mpiboot_queue_new(&queue, NULL), MPIBOOT_OK);
    for (int round = 0; round < 2; round++) {
        push(queue, 0, text, 3);
        push(queue, 1, text, 1);
        text[2] = 'z';

        const mpiboot_event *event = mpiboot_queue_pop(queue);
        CU_ASSERT(event->rank == 0 && event->size == 3 && memcmp(event->text, "x\0y", 3) == 0);
        event = mpiboot_queue_pop(queue);
        CHECK_NUMBER(event->rank, 1);
        CHECK_TEXT(event->host, "a");
        CU_ASSERT_PTR_NULL(mpiboot_queue_pop(queue));
        text[2] = 'y';
    }
    push(queue, 2, text, 1); /* for the queue to free */
    mpiboot_queue_free(queue);
}

static int pass_one_event(mpiboot_error **err)
{
    mpiboot_queue *queue;
    int rc = mpiboot_queue_new(&queue, err);
    if (rc < 0)
        return rc;
    push(queue, 0, "x", 1);
    const mpiboot_event *event = mpiboot_queue_pop(queue);
    CHECK_HAS(event->text, event->kind == MPIBOOT_EVENT_WARNING ? "lost" : "x");
    mpiboot_queue_free(queue);
    return rc;
}

TEST(a_lost_event_is_reported)
{
    fail_each_allocation(pass_one_event);
}
