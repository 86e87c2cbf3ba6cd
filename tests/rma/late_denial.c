/* The kernel starts to refuse writes to other processes in the middle of an epoch. An accumulate
 * then has read its elements and cannot write them back, and must still happen exactly once. */
#include "rma/windows.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { ROUNDS = 200 };

static void deny_writing(void) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    EXPECT(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    EXPECT(
        !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(filter), filter}));
}

int main(void) {
    test_start();
    struct window window = window_open(ON_MALLOC, sizeof(int));
    int one = 1, seen[ROUNDS];
    MPI_Win_fence(0, window.win);
    for (int round = 0; round < ROUNDS; round++) {
        if (round == ROUNDS / 2) deny_writing();
        MPI_Fetch_and_op(&one, &seen[round], MPI_INT, 1 - world_rank, 0, MPI_SUM, window.win);
    }
    MPI_Win_fence(0, window.win);
    for (int round = 0; round < ROUNDS; round++) EXPECT_EQUAL(seen[round], round);
    EXPECT_EQUAL(*(int *)window.memory, ROUNDS);
    window_close(&window);
    return test_finish();
}
