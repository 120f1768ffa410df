#include "import/rocprof/metrics.h"

#include <math.h>
#include <stdio.h>

// The model counts cache traffic in units of this size, on every AMD GPU.
static const double sector_bytes = 64;
static const double simds = 4;
// Passes are separate runs, so counters that must agree do so only roughly.
static const double pass_noise = 1.5;
// The address unit takes four lanes a cycle, and a clean access makes one cache access of each
// four. Accesses of 4 bytes can go four times as fast.
static const double clean_accesses = 16;
static const double narrow_accesses = 4;
// Arguments, code and signals come from the host, in every launch.
static const double usual_host_requests = 1024;
// Counting adds microseconds to the cycles of which AMD's own percentages are shares.
static const double long_launch_ns = 100000;

struct derivation {
    struct launch *launch;
    const double *counted;
    const struct amd_gpu *gpu;
    int generation; // 0 if unknown
    double wave_size;
    double waves;
    double cycles;
    double cu_cycles;      // of all compute units together
    double counted_cycles; // as AMD's percentages take them
};

#define COUNTED(name) (derivation->counted[AMD_##name])

enum amd_counter amd_counter_named(const char *name)
{
    static const char *const names[] = {
#define X(name) #name,
        EACH_AMD_COUNTER(X)
#undef X
    };
    static const char *const older[][2] = {
        {"FetchSize", "FETCH_SIZE"}, {"WriteSize", "WRITE_SIZE"}, {"Wavefronts", "SQ_WAVES"}};
    char plain[64];
    bool has_ea0 = starts_with(name, "TCC_EA0_");
    snprintf(plain, sizeof plain, "%s%s", has_ea0 ? "TCC_EA" : "", name + (has_ea0 ? 7 : 0));
    plain[slice_without_suffix(slice_of(plain), "_sum").length] = '\0';
    name = plain;
    for (size_t index = 0; index < COUNT_OF(older); index++) {
        name = strcmp(name, older[index][0]) == 0 ? older[index][1] : name;
    }
    enum amd_counter counter = 0;
    while (counter < AMD_COUNTER_COUNT && strcmp(names[counter], name) != 0) {
        counter++;
    }
    return counter;
}

static double either(double first, double second)
{
    return isnan(first) ? second : first;
}

static double if_known(double figure)
{
    return figure > 0 ? figure : NAN;
}

static void set(const struct derivation *derivation, enum metric metric, double value)
{
    derivation->launch->metrics[metric] = value >= 0 && value < 1e18 ? value : NAN;
}

// A share that cannot pass 1; NaN if it does by more than passes differ.
static double share_within(double part, double whole)
{
    double share = whole > 0 ? part / whole : NAN;
    return share <= pass_noise ? fmin(share, 1) : NAN;
}

static void set_percent(const struct derivation *derivation, enum metric metric, double share)
{
    set(derivation, metric, 100 * share);
}

static double share_of_metric(const struct derivation *derivation, enum metric metric)
{
    return derivation->launch->metrics[metric] / 100;
}

// GRBM_GUI_ACTIVE gives the true clock of a long launch, but also counts the profiler's own work
// around a short one. Most tools sum it over the dies.
static void find_cycles(struct derivation *derivation)
{
    const struct amd_gpu *gpu = derivation->gpu;
    double duration = derivation->launch->metrics[METRIC_DURATION];
    double most = duration * if_known(gpu->cycles_per_ns);
    double counted = if_known(COUNTED(GRBM_GUI_ACTIVE));
    double of_die = counted / if_known(gpu->dies);
    of_die = of_die < most / 4 ? counted : of_die;
    of_die = of_die < most / 4 ? NAN : of_die;
    bool is_filled = COUNTED(SQ_BUSY_CU_CYCLES) / if_known(gpu->compute_units) >= of_die / 2;
    derivation->counted_cycles = of_die;
    derivation->cycles = isnan(most) && !is_filled ? NAN : fmin(of_die, most);
    derivation->cu_cycles = derivation->cycles * if_known(gpu->compute_units);
    set(derivation, METRIC_ELAPSED_CYCLES, derivation->cycles);
    set(derivation, METRIC_SM_CLOCK, derivation->cycles / duration * 1e9);
}

// One of AMD's percentages, as a share of the launch itself.
static double share_from_percent(const struct derivation *derivation, double percent)
{
    double stretch = derivation->counted_cycles / derivation->cycles;
    return percent <= 100 * pass_noise ? fmin(percent / 100 * either(stretch, 1), 1) : NAN;
}

static double workgroups_by_registers(const struct derivation *derivation, double registers,
                                      double group_waves)
{
    const struct amd_family *family = derivation->gpu->family;
    double held = ceil(registers / family->register_step) * family->register_step;
    return floor(floor(family->simd_registers / if_known(held)) * simds / group_waves);
}

static void set_occupancy_limits(const struct derivation *derivation)
{
    const struct amd_family *family = derivation->gpu->family;
    const double *metrics = derivation->launch->metrics;
    double group_waves = ceil(metrics[METRIC_BLOCK_THREADS] / derivation->wave_size);
    double registers = metrics[METRIC_REGISTERS];
    double by_waves = floor(family->cu_waves / group_waves);
    double by_registers = workgroups_by_registers(derivation, registers, group_waves);
    double by_lds = floor(family->lds_bytes / if_known(metrics[METRIC_SHARED_BYTES]));
    // Some releases give half the registers for a family that they do not know, and then no
    // accumulation registers.
    bool may_be_halved = family->generation == 4
                             ? !(COUNTED(Accum_VGPR_Count) > 0)
                             : family->generation > 1 && isnan(COUNTED(Accum_VGPR_Count));
    double fits = fmin(by_waves, fmin(by_registers, by_lds));
    bool is_in_doubt =
        isnan(by_registers + metrics[METRIC_SHARED_BYTES]) ||
        (may_be_halved && workgroups_by_registers(derivation, 2 * registers, group_waves) < fits);
    if (fits >= 1 && !(is_in_doubt && fits * group_waves >= family->cu_waves / 2)) {
        set(derivation, METRIC_LIMIT_WARPS, by_waves);
        set(derivation, METRIC_LIMIT_REGISTERS, by_registers);
        set(derivation, METRIC_LIMIT_SHARED, by_lds);
        set_percent(derivation, METRIC_THEORETICAL_OCCUPANCY,
                    fits * group_waves / family->cu_waves);
    }
}

static void set_resources(const struct derivation *derivation)
{
    const struct amd_family *family = derivation->gpu->family;
    double vector = if_known(COUNTED(VGPR_Count));
    double accumulation = either(COUNTED(Accum_VGPR_Count), 0);
    // The MI100 keeps the two kinds in separate files.
    set(derivation, METRIC_REGISTERS,
        derivation->generation == 1 && accumulation > vector
            ? accumulation
            : vector + (derivation->generation == 1 ? 0 : accumulation));
    // Some releases leave out LDS that is sized at the launch, so that only counters prove a 0.
    bool lacks_lds = either(COUNTED(SQ_INSTS_LDS), COUNTED(SQ_LDS_IDX_ACTIVE)) == 0;
    set(derivation, METRIC_SHARED_BYTES,
        lacks_lds ? COUNTED(LDS_Block_Size) : if_known(COUNTED(LDS_Block_Size)));
    set(derivation, METRIC_SCRATCH_BYTES, COUNTED(Scratch_Size));
    set(derivation, METRIC_LOCAL_SECTORS, COUNTED(Scratch_Size) == 0 ? 0 : NAN);
    set(derivation, METRIC_SM_COUNT, if_known(derivation->gpu->compute_units));
    set(derivation, METRIC_WARP_THREADS, if_known(derivation->gpu->wave_size));
    if (family) {
        set(derivation, METRIC_SM_WARPS, family->cu_waves);
        set(derivation, METRIC_SM_SHARED_BYTES, family->lds_bytes);
        set_occupancy_limits(derivation);
    }
}

static double bytes_read(const struct derivation *derivation)
{
    double all = COUNTED(TCC_EA_RDREQ);
    double small = COUNTED(TCC_EA_RDREQ_32B);
    double large = COUNTED(TCC_EA_RDREQ_128B);
    // On CDNA4 TCC_BUBBLE does not count reads of 128 bytes, so that FETCH_SIZE can be half the
    // truth.
    if (isnan(large) && derivation->generation != 4) {
        bool has_none = derivation->generation == 1 || derivation->generation == 2;
        large = has_none ? 0 : COUNTED(TCC_BUBBLE);
    }
    double rest = small + large <= pass_noise * all ? fmax(all - small - large, 0) : NAN;
    double bytes = 128 * large + 64 * either(COUNTED(TCC_EA_RDREQ_64B), rest) + 32 * small;
    return either(bytes, derivation->generation == 4 ? NAN : 1024 * COUNTED(FETCH_SIZE));
}

static double bytes_written(const struct derivation *derivation)
{
    double all = COUNTED(TCC_EA_WRREQ);
    double large = COUNTED(TCC_EA_WRREQ_64B);
    double bytes = large <= pass_noise * all ? 64 * large + 32 * fmax(all - large, 0) : NAN;
    return either(bytes, 1024 * COUNTED(WRITE_SIZE));
}

static bool is_impossible(const struct derivation *derivation)
{
    double bytes = fmax(bytes_read(derivation), 0) + fmax(bytes_written(derivation), 0);
    // From the MI300 on, traffic beyond L2 may end in the Infinity Cache, which outruns DRAM.
    double most = either(if_known(derivation->gpu->bytes_per_ns), 8000) *
                  (derivation->generation == 1 || derivation->generation == 2 ? pass_noise : 4);
    // Waves of 32 are twice as many, and one that is preempted counts again.
    return bytes > most * derivation->launch->metrics[METRIC_DURATION] ||
           COUNTED(SQ_WAVES) > 8 * derivation->waves + 64;
}

static void set_dram(const struct derivation *derivation)
{
    double read = bytes_read(derivation);
    double written = bytes_written(derivation);
    // A counter that the GPU lacks reads 0.
    if (read + written != 0) {
        set(derivation, METRIC_DRAM_READ_BYTES, read);
        set(derivation, METRIC_DRAM_WRITE_BYTES, written);
    }
    double most =
        derivation->launch->metrics[METRIC_DURATION] * if_known(derivation->gpu->bytes_per_ns);
    // One direction alone can prove that DRAM is full, but not that it is idle.
    double alone = fmax(read, written) / most;
    set_percent(derivation, METRIC_DRAM_THROUGHPUT,
                either(if_known(read + written) / most, alone >= 0.7 ? alone : NAN));
    double remote = COUNTED(TCC_EA_RDREQ) - COUNTED(TCC_EA_RDREQ_DRAM) + COUNTED(TCC_EA_WRREQ) -
                    COUNTED(TCC_EA_WRREQ_DRAM);
    // The two counts may come from different passes.
    double noise = usual_host_requests + (COUNTED(TCC_EA_RDREQ) + COUNTED(TCC_EA_WRREQ)) / 2;
    set(derivation, METRIC_HOST_SECTORS, remote <= noise ? 0 : remote);
}

// No counter tells scratch memory from global. But each byte of it is stored and loaded at least
// once, unless the kernel stores too little for that.
static void set_scratch(const struct derivation *derivation, double accesses)
{
    double stores =
        COUNTED(Scratch_Size) * derivation->waves * derivation->wave_size / sector_bytes;
    if (stores > 0 && stores <= 1.1 * COUNTED(TCP_TCC_WRITE_REQ)) {
        set_percent(derivation, METRIC_LOCAL_PERCENT, share_within(2 * stores, accesses));
    }
}

// Returns the share of the cycles that the vector memory instructions would take if all were clean.
static double set_vector_memory(const struct derivation *derivation)
{
    double loads = COUNTED(SQ_INSTS_VMEM_RD);
    double instructions = either(COUNTED(TA_TOTAL_WAVEFRONTS),
                                 either(COUNTED(SQ_INSTS_VMEM), loads + COUNTED(SQ_INSTS_VMEM_WR)));
    double accesses = COUNTED(TCP_TOTAL_CACHE_ACCESSES);
    // A lane makes one access, or two across the end of a line.
    accesses = accesses > 2 * pass_noise * derivation->wave_size * instructions ? NAN : accesses;
    double clean = fmin(accesses, clean_accesses * instructions);
    double atomics = COUNTED(TCP_TCC_ATOMIC_WITH_RET_REQ) + COUNTED(TCP_TCC_ATOMIC_WITHOUT_RET_REQ);
    double line_bytes = derivation->gpu->family ? derivation->gpu->family->line_bytes : NAN;
    double read = COUNTED(TCP_TCC_READ_REQ) * line_bytes / sector_bytes;
    set(derivation, METRIC_GLOBAL_LOADS, loads);
    set(derivation, METRIC_GLOBAL_STORES, COUNTED(SQ_INSTS_VMEM_WR));
    if (!isnan(accesses + instructions)) {
        set(derivation, METRIC_GLOBAL_SECTORS, accesses);
        set(derivation, METRIC_GLOBAL_SECTORS_IDEAL, clean);
    }
    // Hits in L1 hide a load's width, so that only some counts prove it.
    set(derivation, METRIC_LOAD_SECTORS_PER_REQUEST,
        accesses <= 1.1 * narrow_accesses * instructions ? narrow_accesses
        : read >= 1.9 * narrow_accesses * loads          ? read / loads
                                                         : NAN);
    set(derivation, METRIC_ATOMIC_SECTORS, either(atomics, COUNTED(TCC_ATOMIC)));
    set(derivation, METRIC_REDUCTION_SECTORS,
        isnan(either(atomics, COUNTED(TCC_ATOMIC))) ? NAN : 0);
    set(derivation, METRIC_L2_READ_SECTORS_FROM_SM, read);
    double others = COUNTED(TCP_TCC_WRITE_REQ) + either(atomics, 0);
    set(derivation, METRIC_L2_SECTORS_FROM_SM, read + others);
    set_percent(derivation, METRIC_L1_HIT_RATE,
                1 - share_within(COUNTED(TCP_TCC_READ_REQ) + others, accesses));
    set_percent(derivation, METRIC_L1_THROUGHPUT, share_within(accesses, derivation->cu_cycles));
    set_scratch(derivation, accesses);
    return isnan(accesses) ? NAN : share_within(clean, derivation->cu_cycles);
}

// Returns LDS's load, and in *clean that without conflicts.
static double set_lds(const struct derivation *derivation, double *clean)
{
    double active = COUNTED(SQ_LDS_IDX_ACTIVE);
    double conflicts = COUNTED(SQ_LDS_BANK_CONFLICT);
    double load = share_within(active, derivation->cu_cycles);
    if (isnan(conflicts) && derivation->generation > 0) {
        conflicts =
            share_from_percent(derivation, COUNTED(LDSBankConflict)) * derivation->cu_cycles;
    }
    if (!(conflicts > active) && !(active > pass_noise * derivation->cu_cycles) &&
        !(conflicts > pass_noise * derivation->cu_cycles)) {
        set(derivation, METRIC_BANK_CONFLICTS, conflicts);
        set(derivation, METRIC_SHARED_WAVEFRONTS, active);
        set(derivation, METRIC_SHARED_WAVEFRONTS_IDEAL, active - conflicts);
    }
    bool is_unused = isnan(active) && !(conflicts > 0) &&
                     either(COUNTED(SQ_INSTS_LDS), COUNTED(LDS_Block_Size)) == 0;
    load = is_unused ? 0 : load;
    *clean = conflicts <= active && active > 0 ? load * (1 - conflicts / active) : load;
    return load;
}

static void set_caches(const struct derivation *derivation)
{
    const struct amd_gpu *gpu = derivation->gpu;
    double lookups = COUNTED(TCC_HIT) + COUNTED(TCC_MISS);
    double channels = gpu->family ? gpu->family->l2_channels * if_known(gpu->dies) : NAN;
    set_percent(derivation, METRIC_L2_HIT_RATE,
                either(share_within(COUNTED(TCC_HIT), lookups),
                       COUNTED(L2CacheHit) <= 100 ? COUNTED(L2CacheHit) / 100 : NAN));
    set_percent(derivation, METRIC_L2_THROUGHPUT,
                share_within(either(COUNTED(TCC_REQ), lookups), channels * derivation->cycles));
    double clean_lds;
    double lds = set_lds(derivation, &clean_lds);
    double clean_vector = set_vector_memory(derivation);
    double vector = share_of_metric(derivation, METRIC_L1_THROUGHPUT);
    // The model's L1 is NVIDIA's, which serves shared memory too.
    if (!isnan(vector) || lds > 0) {
        set_percent(derivation, METRIC_L1_THROUGHPUT, fmax(vector, lds));
        set_percent(derivation, METRIC_MEMORY_PIPES, fmax(clean_vector, clean_lds));
    }
    double dram = share_of_metric(derivation, METRIC_DRAM_THROUGHPUT);
    double l2 = share_of_metric(derivation, METRIC_L2_THROUGHPUT);
    if (!isnan(dram + l2 + vector + lds)) {
        set_percent(derivation, METRIC_MEMORY_THROUGHPUT,
                    fmin(fmax(fmax(dram, l2), fmax(vector, lds)), 1));
    }
    // A unit that was not counted may be the busy one.
    if (!isnan(lds + share_of_metric(derivation, METRIC_TENSOR_PIPE) +
               share_of_metric(derivation, METRIC_ISSUE_SLOTS))) {
        set_percent(
            derivation, METRIC_SM_THROUGHPUT,
            fmax(share_of_metric(derivation, METRIC_SM_BUSY), fmax(clean_vector, clean_lds)));
    }
}

// A compute unit's four SIMDs together finish one instruction of a wave each cycle.
static double set_precision(const struct derivation *derivation, enum amd_counter add,
                            enum metric first, double pairs)
{
    double instructions = 0;
    for (unsigned kind = 0; kind < 3; kind++) {
        double count = derivation->counted[add + kind];
        set(derivation, first + kind, count * derivation->wave_size / pairs / derivation->cycles);
        instructions += count;
    }
    set(derivation, first + 3,
        if_known(derivation->gpu->compute_units) * derivation->wave_size / pairs);
    return share_within(instructions, derivation->cu_cycles);
}

static void set_arithmetic(const struct derivation *derivation)
{
    double valu =
        either(share_within(if_known(COUNTED(SQ_ACTIVE_INST_VALU)), derivation->cu_cycles),
               share_from_percent(derivation, if_known(COUNTED(VALUBusy))));
    double salu = either(share_within(COUNTED(SQ_ACTIVE_INST_SCA), derivation->cu_cycles),
                         share_from_percent(derivation, COUNTED(SALUBusy)));
    double mfma =
        either(share_within(COUNTED(SQ_VALU_MFMA_BUSY_CYCLES), simds * derivation->cu_cycles),
               share_from_percent(derivation, COUNTED(MfmaUtil)));
    mfma = either(mfma, COUNTED(SQ_INSTS_MFMA) == 0 ? 0 : NAN);
    set_percent(derivation, METRIC_ISSUE_SLOTS, valu);
    set_percent(derivation, METRIC_TENSOR_PIPE, mfma);
    set_percent(derivation, METRIC_SM_BUSY,
                isnan(valu + mfma) ? NAN : fmax(fmax(valu, mfma), salu));
    set_percent(derivation, METRIC_FP16_PIPE,
                set_precision(derivation, AMD_SQ_INSTS_VALU_ADD_F16, METRIC_FP16_ADD, 2));
    set_percent(derivation, METRIC_FMA_PIPE,
                set_precision(derivation, AMD_SQ_INSTS_VALU_ADD_F32, METRIC_FP32_ADD, 1));
    set_percent(derivation, METRIC_FP64_PIPE,
                set_precision(derivation, AMD_SQ_INSTS_VALU_ADD_F64, METRIC_FP64_ADD, 1));
    // These run at a quarter of the rate.
    set_percent(derivation, METRIC_SPECIAL_PIPE,
                share_within(4 * COUNTED(SQ_INSTS_VALU_TRANS_F32), derivation->cu_cycles));
    double most = NAN;
    for (size_t type = AMD_SQ_INSTS_VALU_MFMA_MOPS_I8; type <= AMD_SQ_INSTS_VALU_MFMA_MOPS_F64;
         type++) {
        most = fmax(most, derivation->counted[type]);
    }
    set(derivation, METRIC_TENSOR_OPERATIONS, most == 0 && mfma > 0 ? NAN : 512 * most);
    set_percent(derivation, METRIC_TENSOR_OPERATIONS_PERCENT, most > 0 ? mfma : NAN);
    set(derivation, METRIC_INSTRUCTIONS, COUNTED(SQ_INSTS));
    set(derivation, METRIC_BRANCHES, COUNTED(SQ_INSTS_BRANCH));
}

static void set_waves(const struct derivation *derivation)
{
    const struct amd_gpu *gpu = derivation->gpu;
    double lanes = either(COUNTED(SQ_THREAD_CYCLES_VALU) / if_known(COUNTED(SQ_ACTIVE_INST_VALU)),
                          COUNTED(VALUUtilization) / 100 * derivation->wave_size);
    // Radeon GPUs run waves of 32 or 64, kernel by kernel.
    if (lanes >= 1 && lanes <= 1.02 * derivation->wave_size && (gpu->family || !gpu->name)) {
        set(derivation, METRIC_ACTIVE_THREADS, fmin(lanes, derivation->wave_size));
    }
    double busy = COUNTED(SQ_BUSY_CU_CYCLES);
    // In a short launch, idle compute units show only the time that it takes to start.
    bool is_long = derivation->launch->metrics[METRIC_DURATION] >= long_launch_ns;
    set(derivation, METRIC_SM_ACTIVE_CYCLES,
        is_long ? share_within(if_known(busy), derivation->cu_cycles) * derivation->cycles : NAN);
    // SQ_WAVE_CYCLES counts every fourth cycle.
    double room = either(busy, derivation->cu_cycles) * (gpu->family ? gpu->family->cu_waves : NAN);
    set_percent(derivation, METRIC_ACHIEVED_OCCUPANCY,
                either(share_within(4 * if_known(COUNTED(SQ_WAVE_CYCLES)), room),
                       is_long ? share_within(if_known(COUNTED(OccupancyPercent)), 100) : NAN));
}

// One counter holds all waits for results and barriers. Without LDS, those are for memory.
static void set_stalls(const struct derivation *derivation, struct arena *arena)
{
    bool lacks_lds = either(COUNTED(SQ_INSTS_LDS), COUNTED(SQ_LDS_IDX_ACTIVE)) == 0;
    const char *reasons[] = {lacks_lds ? "long_scoreboard" : "dependency_wait", "issue_wait",
                             "selected"};
    double cycles[] = {COUNTED(SQ_WAIT_ANY), COUNTED(SQ_WAIT_INST_ANY),
                       COUNTED(SQ_ACTIVE_INST_ANY)};
    double whole = either(COUNTED(SQ_WAVE_CYCLES), cycles[0] + cycles[1] + cycles[2]);
    struct launch *launch = derivation->launch;
    struct stall *stalls = whole > 0 ? arena_alloc(arena, COUNT_OF(reasons), sizeof *stalls) : NULL;
    for (size_t at = 0; stalls && at < COUNT_OF(reasons); at++) {
        double share = share_within(cycles[at], whole);
        if (!isnan(share)) {
            stalls[launch->stall_count++] = (struct stall){
                .reason = reasons[at], .cycles = NAN, .samples = NAN, .percent = 100 * share};
        }
    }
    launch->stalls = stalls;
}

void amd_derive_metrics(struct launch *launch, const double counted[AMD_COUNTER_COUNT],
                        const struct amd_gpu *gpu, struct arena *arena)
{
    double blocks = if_known((double)launch->grid[0] * launch->grid[1] * launch->grid[2]);
    double threads = if_known((double)launch->block[0] * launch->block[1] * launch->block[2]);
    double wave_size = either(if_known(gpu->wave_size), 64);
    struct derivation derivation = {
        .launch = launch,
        .counted = counted,
        .gpu = gpu,
        .generation = gpu->family ? gpu->family->generation : 0,
        .wave_size = wave_size,
        .waves = blocks * ceil(threads / wave_size),
    };
    launch->amd_family = gpu->family;
    launch->device = gpu->name ? gpu->name : launch->device;
    launch->has_impossible_counters = is_impossible(&derivation);
    set(&derivation, METRIC_BLOCKS, blocks);
    set(&derivation, METRIC_BLOCK_THREADS, threads);
    set_resources(&derivation);
    if (launch->has_impossible_counters) {
        return;
    }
    find_cycles(&derivation);
    set_dram(&derivation);
    set_arithmetic(&derivation);
    set_caches(&derivation);
    set_waves(&derivation);
    set_stalls(&derivation, arena);
}
