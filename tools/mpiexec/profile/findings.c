/* One cause shows in many figures: a rank that has too much work, or no core, also sends late. So
 * causes are judged in turn, each only by what the earlier ones leave unexplained. */
#include "mpiexec/profile/findings.h"

#include "base/clock.h"
#include "mpiexec/profile/json.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_STAKE = 10 * MILLISECOND };

struct ranks {
    const struct summary *first;
    int count;
};

#define FOR_EACH_RANK(rank, ranks)                                                                 \
    for (const struct summary *rank = (ranks).first; (rank) < (ranks).first + (ranks).count;       \
         (rank)++)

typedef int64_t figure(const struct summary *rank);

static int64_t start_of(const struct summary *rank) { return rank->began; }
static int64_t time_of(const struct summary *rank) { return rank->time; }
static int64_t queueing_of(const struct summary *rank) { return rank->queued; }
static int64_t computing_of(const struct summary *rank) { return rank->computing; }
static int64_t work_of(const struct summary *rank) { return rank->computing + rank->blocked; }
static int64_t own_time_of(const struct summary *rank) { return rank->running + rank->blocked; }
static int64_t late_senders_of(const struct summary *rank) {
    return rank->losses[LOSS_LATE_SENDER];
}

struct spread {
    int64_t most, mean;
    const struct summary *top, *bottom;
};

static struct spread spread_of(struct ranks ranks, figure *of) {
    struct spread spread = {.top = ranks.first, .bottom = ranks.first};
    FOR_EACH_RANK (rank, ranks) {
        if (of(rank) > of(spread.top)) spread.top = rank;
        if (of(rank) < of(spread.bottom)) spread.bottom = rank;
        spread.mean += of(rank) / ranks.count;
    }
    spread.most = of(spread.top);
    return spread;
}

struct run {
    struct ranks ranks;
    int64_t time, last_start, longest_queueing;
    int64_t time_with_cores; /* if each rank had one to itself, roughly */
    struct spread computing, work;
    struct profile_findings findings;
};

/* A rank may wait for each of several that queue in turn, hence the factor. */
static int64_t delay_by_queueing(const struct run *run) { return 2 * run->longest_queueing; }

static bool matters(int64_t stake, int64_t whole) {
    return stake >= LEAST_STAKE && stake >= whole / 10;
}

/* Wording. */

struct words_for_time {
    char text[32];
};

static struct words_for_time word_time(int64_t time) {
    struct words_for_time words;
    bool is_long = time >= SECOND - MILLISECOND / 2;
    double value = (double)time / (is_long ? SECOND : MILLISECOND);
    snprintf(words.text, sizeof words.text, "%.*f %s", value < 10 ? 2 : value < 100, value,
             is_long ? "s" : "ms");
    return words;
}

#define TIME(time) word_time(time).text

static struct profile_finding *add_finding(struct run *run, struct profile_finding finding) {
    struct profile_finding *added = &run->findings.list[run->findings.count++];
    *added = finding;
    return added;
}

static PRINTF_LIKE(2) void add_evidence(struct profile_finding *finding, const char *format, ...) {
    size_t used = strlen(finding->evidence);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->evidence + used, sizeof finding->evidence - used, format, arguments);
    va_end(arguments);
}

/* Cores. */

/* Those of a host's ranks that may run only on `cpus`, or all of them. */
struct contest {
    struct ranks host;
    const cpu_set_t *cpus;
    double cores;
    int count;
    int64_t time; /* that these cores need for those ranks */
    int64_t queued, stake;
};

static bool is_in(const struct summary *rank, const struct contest *contest) {
    if (!contest->cpus) return true;
    cpu_set_t common;
    CPU_AND(&common, &rank->cpus, contest->cpus);
    return CPU_COUNT(&common) && CPU_EQUAL(&common, &rank->cpus);
}

/* `least` is how long the ranks would need anyway. More cores help only those that queue. */
static struct contest weigh_contest(struct ranks host, const cpu_set_t *cpus, int64_t least) {
    struct contest contest = {host, cpus, .cores = cpus ? CPU_COUNT(cpus) : host.first->cores};
    FOR_EACH_RANK (rank, host) {
        if (!is_in(rank, &contest)) continue;
        contest.count++;
        contest.time += (int64_t)((double)rank->running / contest.cores);
        contest.queued += rank->queued;
    }
    if (contest.count > 1 && contest.count > contest.cores)
        contest.stake =
            min64(contest.time - least, (int64_t)((double)contest.queued / contest.cores));
    return contest;
}

/* The worst of the bindings that put more ranks on some cores than an even spread would. */
static struct contest find_sharing(const struct contest *all, int64_t least) {
    struct contest worst = {0};
    FOR_EACH_RANK (rank, all->host) {
        if (!CPU_COUNT(&rank->cpus) || CPU_COUNT(&rank->cpus) >= all->cores) continue;
        struct contest some = weigh_contest(all->host, &rank->cpus, max64(least, all->time));
        bool is_uneven = (some.count / some.cores - 1) * all->cores >= all->count ||
                         (some.count > some.cores && all->count <= all->cores);
        if (is_uneven && some.stake > worst.stake) worst = some;
    }
    return worst;
}

static void report_crowding(struct run *run, const struct contest *worst, int host_count) {
    struct profile_finding *finding = add_finding(
        run, (struct profile_finding){"more_ranks_than_cores", "More ranks than cores",
                                      "Start fewer ranks on each host, or give the job more cores.",
                                      -1, worst->stake, ""});
    add_evidence(finding, "%d ranks ran on %s, where the job may use %.3g core%s. ", worst->count,
                 worst->host.first->host, worst->cores, worst->cores == 1 ? "" : "s");
    add_evidence(finding, "On average, each waited %s for a core.",
                 TIME(worst->queued / worst->count));
    if (host_count > 1) add_evidence(finding, " %d hosts were crowded in all.", host_count);
}

static void report_sharing(struct run *run, const struct contest *worst) {
    enum { MOST_NAMED = 8 };
    struct profile_finding *finding = add_finding(
        run,
        (struct profile_finding){"shared_core", "Ranks share a core",
                                 "See where ranks are bound with --report-bindings, and look for "
                                 "taskset, numactl or OMP_PLACES in the job's scripts.",
                                 -1, worst->stake, "Ranks"});
    int named = 0, cpu = 0;
    FOR_EACH_RANK (rank, worst->host) {
        if (!is_in(rank, worst) || named == MOST_NAMED) continue;
        if (!named++) finding->rank = rank->rank;
        add_evidence(finding, "%s %d",
                     named == 1             ? ""
                     : named < worst->count ? ","
                                            : " and",
                     rank->rank);
    }
    if (named < worst->count) add_evidence(finding, " and %d more", worst->count - named);
    while (!CPU_ISSET(cpu, worst->cpus)) cpu++;
    add_evidence(finding, " were bound to CPU %d", cpu);
    if (worst->cores > 1) add_evidence(finding, " and %.0f more", worst->cores - 1);
    add_evidence(
        finding, " of %s, where the job may use %.3g. On average, each waited %s for a core.",
        worst->host.first->host, worst->host.first->cores, TIME(worst->queued / worst->count));
}

/* How long a rank has waited for a core beyond all that the job's other ranks can have taken. */
static int64_t intrusion_on(const struct summary *rank, struct ranks host) {
    int64_t taken = 0;
    int rivals = 0;
    FOR_EACH_RANK (other, host) {
        cpu_set_t common;
        CPU_AND(&common, &rank->cpus, &other->cpus);
        if (other == rank || !CPU_COUNT(&common)) continue;
        rivals++;
        taken += other->running;
    }
    bool has_own_core = rivals < CPU_COUNT(&rank->cpus) && rivals + 1 <= rank->cores;
    return rank->queued - (has_own_core ? 0 : taken);
}

struct intrusion {
    const struct summary *victim;
    int64_t stake;
};

static struct intrusion worse_intrusion(struct intrusion worst, struct ranks host) {
    FOR_EACH_RANK (rank, host) {
        int64_t stake = intrusion_on(rank, host);
        if (stake > worst.stake) worst = (struct intrusion){rank, stake};
    }
    return worst;
}

static void report_intrusion(struct run *run, struct intrusion worst) {
    struct profile_finding *finding = add_finding(
        run, (struct profile_finding){"busy_cores", "Other work takes the cores",
                                      "Look for other programs on that host, for more threads than "
                                      "a rank has cores, and for a CPU quota.",
                                      worst.victim->rank, worst.stake, ""});
    add_evidence(finding, "Rank %d waited %s for a core of %s, and ran for %s.", worst.victim->rank,
                 TIME(worst.victim->queued), worst.victim->host, TIME(worst.victim->running));
    if (worst.stake < worst.victim->queued)
        add_evidence(finding, " The other ranks explain at most %s of that wait.",
                     TIME(worst.victim->queued - worst.stake));
}

static struct ranks host_from(const struct summary *first, struct ranks all) {
    struct ranks host = {first, 0};
    while (first + host.count < all.first + all.count &&
           !strcmp(first[host.count].host, first->host))
        host.count++;
    return host;
}

/* How long the run would take at least with any number of cores. Ranks that work in turn wait for
 * each other far longer than anyone waits for a core. */
static int64_t least_time_of(const struct run *run) {
    int64_t least = 0;
    FOR_EACH_RANK (rank, run->ranks) {
        int64_t waits = rank->losses[LOSS_LATE_SENDER] + rank->losses[LOSS_LATE_ARRIVAL];
        int64_t in_turn = work_of(rank) + waits - delay_by_queueing(run);
        least = max64(least, max64(own_time_of(rank), in_turn));
    }
    return least;
}

static void judge_cores(struct run *run) {
    struct contest crowding = {0}, sharing = {0};
    struct intrusion intrusion = {run->ranks.first, 0};
    int64_t least = least_time_of(run);
    int crowded_hosts = 0;
    double ranks_per_core = 1;
    const struct summary *end = run->ranks.first + run->ranks.count;
    for (struct ranks host = {run->ranks.first, 0}; host.first + host.count < end;) {
        host = host_from(host.first + host.count, run->ranks);
        struct contest all = weigh_contest(host, NULL, least), some = find_sharing(&all, least);
        crowded_hosts += all.count > all.cores;
        if (all.count > ranks_per_core * all.cores) ranks_per_core = all.count / all.cores;
        if (all.stake > crowding.stake) crowding = all;
        if (some.stake > sharing.stake) sharing = some;
        intrusion = worse_intrusion(intrusion, host);
    }
    if (matters(crowding.stake, run->time)) report_crowding(run, &crowding, crowded_hosts);
    if (matters(sharing.stake, run->time)) report_sharing(run, &sharing);
    if (matters(intrusion.stake, run->time)) report_intrusion(run, intrusion);
    int64_t unhindered = (int64_t)((double)(run->time - run->work.top->queued) / ranks_per_core);
    run->time_with_cores = max64(own_time_of(run->work.top), unhindered);
}

/* Work and waiting. */

static int64_t excess_of(struct spread spread) { return spread.most - spread.mean; }

/* How much less a rank had to do than the busiest. It must wait that long somewhere. */
static int64_t slack_of(const struct run *run, const struct summary *rank) {
    return run->work.most - work_of(rank);
}

struct lateness {
    int64_t mean;
    const struct summary *worst;
};

/* What is left of a loss without the waits for ranks that had more to do, had no core or started
 * later. */
static struct lateness weigh_lateness(const struct run *run, enum loss loss) {
    struct lateness lateness = {0, run->ranks.first};
    FOR_EACH_RANK (rank, run->ranks) {
        int64_t explained =
            slack_of(run, rank) + delay_by_queueing(run) + (run->last_start - rank->began);
        lateness.mean += max64(0, rank->losses[loss] - explained) / run->ranks.count;
        if (rank->losses[loss] > lateness.worst->losses[loss]) lateness.worst = rank;
    }
    return lateness;
}

static struct profile_finding *add_imbalance(struct run *run, int rank, int64_t stake) {
    return add_finding(run, (struct profile_finding){"load_imbalance", "Load imbalance",
                                                     "Share the work out more evenly.", rank, stake,
                                                     ""});
}

static void report_imbalance(struct run *run, int64_t stake) {
    bool is_of_cpu = 2 * excess_of(run->computing) >= stake;
    struct spread spread = is_of_cpu ? run->computing : run->work;
    struct profile_finding *finding = add_imbalance(run, spread.top->rank, stake);
    add_evidence(finding, "Outside MPI, rank %d %s %s%s, and rank %d only %s. The mean is %s.",
                 spread.top->rank, is_of_cpu ? "used" : "spent", TIME(spread.most),
                 is_of_cpu ? " of CPU time" : "", spread.bottom->rank,
                 TIME((is_of_cpu ? computing_of : work_of)(spread.bottom)), TIME(spread.mean));
    if (!is_of_cpu)
        add_evidence(finding, " Rank %d was asleep or in I/O for %s of that.", spread.top->rank,
                     TIME(spread.top->blocked));
}

static void report_uneven_steps(struct run *run, struct lateness lateness) {
    const struct summary *rank = lateness.worst;
    add_evidence(add_imbalance(run, rank->rank, lateness.mean),
                 "The ranks had about as much work in all, but not in each step. Rank %d waited %s "
                 "for others to arrive, most of all in %s.",
                 rank->rank, TIME(rank->losses[LOSS_LATE_ARRIVAL]), rank->sites[LOSS_LATE_ARRIVAL]);
}

static void report_late_senders(struct run *run, const struct summary *receiver, int64_t stake) {
    struct profile_finding *finding =
        add_finding(run, (struct profile_finding){
                             "late_senders", "Late senders",
                             "Send as soon as the data is ready, or do other work before waiting.",
                             receiver->latest_sender, stake, ""});
    add_evidence(
        finding, "Rank %d waited %s for messages that had not been sent yet, most of all in %s.",
        receiver->rank, TIME(late_senders_of(receiver)), receiver->sites[LOSS_LATE_SENDER]);
    FOR_EACH_RANK (sender, run->ranks) {
        if (sender->rank != receiver->latest_sender) continue;
        add_evidence(finding, " It waited longest for rank %d", sender->rank);
        if (sender->blocked > stake / 2)
            add_evidence(finding, ", which was asleep or in I/O for %s", TIME(sender->blocked));
        add_evidence(finding, ".");
    }
}

/* A rank that sleeps while others wait for its messages has no more load. It is a late sender. */
static void judge_waiting(struct run *run) {
    int64_t imbalance = excess_of(run->work);
    int64_t sleep = max64(0, imbalance - excess_of(run->computing));
    if (spread_of(run->ranks, late_senders_of).most < imbalance / 2) sleep = 0;
    struct lateness senders = weigh_lateness(run, LOSS_LATE_SENDER);
    struct lateness arrivals = weigh_lateness(run, LOSS_LATE_ARRIVAL);
    bool is_late = matters(senders.mean, run->time) || matters(sleep, run->time_with_cores);
    if (is_late) report_late_senders(run, senders.worst, senders.mean + sleep);
    if (matters(imbalance - sleep, run->time_with_cores) ||
        (!is_late && matters(imbalance, run->time_with_cores)))
        report_imbalance(run, is_late ? imbalance - sleep : imbalance + arrivals.mean);
    else if (!is_late && matters(arrivals.mean, run->time))
        report_uneven_steps(run, arrivals);
}

/* Any program that exchanges a few numbers in each step spends some time on that. */
static void judge_small_messages(struct run *run) {
    const struct summary *worst = NULL;
    int64_t stake = 0, count = 0;
    FOR_EACH_RANK (rank, run->ranks) {
        int64_t own = rank->losses[LOSS_SMALL_MESSAGES] - slack_of(run, rank);
        if (own > stake) worst = rank, stake = own;
        count += rank->small_count;
    }
    if (!worst || !matters(stake, run->time_with_cores) || 3 * stake < run->work.most) return;
    struct profile_finding *finding = add_finding(
        run,
        (struct profile_finding){"small_messages", "Many small messages",
                                 "Put the data of several messages or collective calls into one.",
                                 worst->rank, stake, ""});
    add_evidence(finding,
                 "%" PRId64 " messages and collective calls carried less than 1 KiB each. Rank %d "
                 "spent %s on them, most of all in %s.",
                 count, worst->rank, TIME(worst->losses[LOSS_SMALL_MESSAGES]),
                 worst->sites[LOSS_SMALL_MESSAGES]);
}

static int compare_hosts(const void *left, const void *right) {
    const struct summary *a = left, *b = right;
    return strcmp(a->host, b->host) ?: a->rank - b->rank;
}

static int compare_stakes(const void *left, const void *right) {
    const struct profile_finding *a = left, *b = right;
    return (a->stake < b->stake) - (a->stake > b->stake);
}

struct profile_findings findings_judge(struct summary *summaries, int count) {
    if (!count) return (struct profile_findings){0};
    qsort(summaries, (size_t)count, sizeof *summaries, compare_hosts);
    struct ranks ranks = {summaries, count};
    struct run run = {ranks,
                      .time = spread_of(ranks, time_of).most,
                      .last_start = spread_of(ranks, start_of).most,
                      .longest_queueing = spread_of(ranks, queueing_of).most,
                      .computing = spread_of(ranks, computing_of),
                      .work = spread_of(ranks, work_of)};
    judge_cores(&run);
    judge_waiting(&run);
    judge_small_messages(&run);
    qsort(run.findings.list, (size_t)run.findings.count, sizeof(struct profile_finding),
          compare_stakes);
    return run.findings;
}

void findings_write_json(FILE *file, const struct profile_findings *findings) {
    fputc('[', file);
    for (int i = 0; i < findings->count; i++) {
        const struct profile_finding *finding = &findings->list[i];
        fprintf(file, "%s\n{\"kind\": \"%s\", \"nanoseconds\": %" PRId64 ", \"rank\": %d",
                i ? "," : "", finding->kind, finding->stake, finding->rank);
        json_write_member(file, "title", finding->title);
        json_write_member(file, "evidence", finding->evidence);
        json_write_member(file, "advice", finding->advice);
        fputc('}', file);
    }
    fputc(']', file);
}
