#include "job/guest.h"

#include "base/error.h"
#include "base/lock.h"

#include <search.h>
#include <stdlib.h>

/* The table lock guards changes to these two, so that other threads may go through them. */
struct guest *guests[GUEST_LIMIT];
static void *by_identity;

_Atomic int guest_span;
static int first_vacancy;       /* none is lower */
static struct colony *colonies; /* by number */

enum rank_stage guest_stage(const struct guest *guest) {
    bool has_exited = guest->has_exited;
    enum rank_stage stage = guest->shown->stage;
    if (!has_exited || stage == STAGE_GONE) return stage;
    return stage == STAGE_RUNNING && !guest->shown->is_resting ? STAGE_GONE : STAGE_EXITED;
}

void guest_look(struct guest *guest) {
    if (guest_is_near(guest) && !guest->has_exited)
        guest->has_exited = !card_is_alive(&guest->card);
}

/* A guest begins with its identity. */
static int compare(const void *left, const void *right) {
    return identity_compare(*(const struct identity *)left, *(const struct identity *)right);
}

struct guest *guest_find(struct identity identity) {
    tables_lock();
    struct guest **found = tfind(&identity, &by_identity, compare);
    struct guest *guest = found ? *found : NULL;
    tables_unlock();
    return guest;
}

static int colony_create(const struct process_card *card, bool is_near, struct colony **result) {
    struct colony *colony = calloc(1, sizeof *colony), **place = &colonies;
    if (!colony) return error_no_memory("another job's processes");
    int error = is_near ? card_map_memory(card, &colony->memory) : MPI_SUCCESS;
    if (error) {
        free(colony);
        return error;
    }
    for (; *place && (*place)->number == colony->number; place = &(*place)->next) colony->number++;
    colony->job_key = card->identity.job_key;
    colony->host = card->host;
    colony->next = *place;
    *result = *place = colony;
    return MPI_SUCCESS;
}

static int colony_join(struct guest *guest, bool is_near) {
    const struct process_card *card = &guest->card;
    struct colony *colony = colonies;
    while (colony && (colony->job_key != card->identity.job_key || colony->host != card->host ||
                      !colony->memory == is_near))
        colony = colony->next;
    int error = colony ? MPI_SUCCESS : colony_create(card, is_near, &colony);
    if (error) return error;
    colony->guest_count++;
    guest->colony = colony;
    guest->shown = is_near ? &colony->memory->ranks[card->identity.rank] : &guest->stand_in;
    return MPI_SUCCESS;
}

static void colony_leave(struct colony *colony) {
    if (!colony || --colony->guest_count > 0) return;
    struct colony **place = &colonies;
    while (*place != colony) place = &(*place)->next;
    *place = colony->next;
    if (colony->memory) node_memory_unmap(colony->memory);
    free(colony);
}

static int enlist(struct guest *guest) {
    while (first_vacancy < GUEST_LIMIT && guests[first_vacancy]) first_vacancy++;
    if (first_vacancy == GUEST_LIMIT)
        return error_new(MPI_ERR_OTHER, "a process can know at most %d processes of other jobs",
                         GUEST_LIMIT);
    guest->process = job.size + first_vacancy;
    tables_lock();
    bool is_listed = tsearch(guest, &by_identity, compare);
    if (is_listed) guests[first_vacancy] = guest;
    tables_unlock();
    guest_span = (int)max64(guest_span, first_vacancy + 1);
    return is_listed ? MPI_SUCCESS : error_no_memory("another job's processes");
}

int guest_create(const struct process_card *card, bool is_near, struct guest **result) {
    struct guest *guest = aligned_alloc(_Alignof(struct guest), sizeof *guest);
    if (!guest) return error_no_memory("another job's processes");
    *guest = (struct guest){.card = *card};
    int error = colony_join(guest, is_near) ?: enlist(guest);
    if (error) {
        colony_leave(guest->colony);
        free(guest);
        return error;
    }
    *result = guest;
    return MPI_SUCCESS;
}

void guest_unlist(struct guest *guest) {
    tables_lock();
    tdelete(guest, &by_identity, compare);
    tables_unlock();
}

void guest_destroy(struct guest *guest) {
    int index = (int)(guest->process - job.size);
    tables_lock();
    guests[index] = NULL;
    tables_unlock();
    first_vacancy = (int)min64(first_vacancy, index);
    colony_leave(guest->colony);
    free(guest);
}
